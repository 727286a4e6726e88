// The open visit, and the doctor's changes on their way to the server.
//
// A batch of changes is `waiting`, then `sent`, then part of `visit`. Until then it is also kept in the tab's
// storage, so that it outlives a reload while the server is away.

import { api, here } from "../api.js";
import { user } from "../page.js";
import { applied, canMerge, holds, isEmpty, merged, nothing, retargeted } from "./changes.js";

const BETWEEN_SAVES = 300;
const BETWEEN_RETRIES = 1500;
const pause = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

export class Saver {
  /** Why the last attempt to save failed, or null. */
  failure = null;
  isGone = false;
  #waiting = [];
  #sent = nothing();
  #base;
  #saving = null;
  #hurry = () => {};

  /** `onConflict(theirs, mine)` resolves to the visit to put mine on, or null to give them up. */
  constructor(visit, { onChange, onConflict, onGone }) {
    Object.assign(this, { visit, onChange, onConflict, onGone });
    this.#base = visit.revision;
    const kept = JSON.parse(sessionStorage.getItem(this.storageKey));
    if (!kept) return;
    this.#base = kept.shift();
    [this.#sent, ...this.#waiting] = kept.map((batch) => ({ ...nothing(), ...batch }));
  }

  get path() {
    return `visits/${this.visit.id}`;
  }

  get storageKey() {
    return `${user} ${here}/${this.path}`;
  }

  get isSaved() {
    return [this.#sent, ...this.#waiting].every(isEmpty);
  }

  /** The visit with the unsaved changes laid over it. */
  get shown() {
    return [this.#sent, ...this.#waiting].reduce(applied, this.visit);
  }

  /** `changes` is as in the API's edit, and names the sites as `shown` has them. */
  change(changes) {
    const edited = this.shown.sites.filter(({ name }) => changes.sites?.[name]);
    const anchors = Object.fromEntries(edited.map(({ name, images }) => [name, images]));
    this.#waiting = packed([...this.#waiting, { ...nothing(), ...changes, anchors }]);
    this.#keep();
    this.save();
    this.onChange();
  }

  save() {
    this.#saving ??= this.#saveAll().finally(() => (this.#saving = null));
    return this.#saving;
  }

  /** Resolves once all is on the server's disk. It does not wait for a server that is away. */
  async flush() {
    this.#hurry();
    while (!this.isSaved && !this.failure) await Promise.race([this.save(), pause(20)]);
    if (!this.isSaved) throw new Error(`Your last changes are not saved yet. ${this.failure}`);
  }

  /** Take a newer state of the visit, unless that would slip another's edit under unsaved ones. */
  adopt(visit) {
    if (visit.id !== this.visit.id) return;
    const sameEdits = visit.edited_revision === this.visit.edited_revision;
    if (visit.revision < this.visit.revision || !(this.isSaved || sameEdits)) return;
    this.visit = visit;
    if (this.isSaved) this.#base = visit.revision;
    this.onChange();
  }

  /** The visit no longer exists, so nothing of it may stay in the tab either. */
  abandon() {
    if (this.isGone) return;
    [this.isGone, this.failure, this.#sent, this.#waiting] = [true, null, nothing(), []];
    this.#keep();
    this.onGone("This visit no longer exists: its patient was erased, or its image was sent again for another.");
  }

  /** The visit that this one was joined to. */
  findJoined() {
    return api("GET", `images/${this.visit.images[0].id}/visit`, undefined, { polling: true });
  }

  /** As the page closes: a request that outlives it. */
  sendLast() {
    if (this.isSaved || !isEmpty(this.#sent)) return;
    this.#sent = this.#waiting.shift();
    this.#keep();
    api("PATCH", this.path, this.#body, { keepalive: true });
  }

  get #body() {
    return { ...this.#sent, anchors: undefined, revision: this.#base };
  }

  async #saveAll() {
    while (!this.isSaved) {
      if (isEmpty(this.#sent)) this.#sent = this.#waiting.shift();
      this.#keep();
      try {
        await this.#send();
        this.failure = null;
      } catch (error) {
        if (error.status === 404) return this.abandon();
        this.failure = error.message;
        // A change that was refused as it stands may be mended by the next.
        if (error.status === 422) [this.#sent, this.#waiting] = [nothing(), packed([this.#sent, ...this.#waiting])];
      }
      this.#keep();
      this.onChange();
      const hurried = new Promise((wake) => (this.#hurry = wake));
      await Promise.race([hurried, pause(this.failure ? BETWEEN_RETRIES : BETWEEN_SAVES)]);
    }
  }

  async #send() {
    try {
      this.#settle(await api("PATCH", this.path, this.#body, { polling: this.failure !== null }));
    } catch (error) {
      if (error.status === 409) await this.#resolveConflict(await api("GET", this.path));
      else if (error.status === 404) await this.#resolveConflict(await this.findJoined());
      else throw error;
    }
  }

  async #resolveConflict(theirs) {
    // The server may have saved the change, and stopped before it could say so.
    const isOwn = theirs.edited_by === user && holds(theirs, this.#sent);
    if (isOwn && theirs.state === this.visit.state) return this.#settle(theirs);
    const base = await this.onConflict(theirs, packed([this.#sent, ...this.#waiting]));
    let shown = base;
    this.#waiting = (base ? packed([this.#sent, ...this.#waiting]) : []).map((mine) => {
      const batch = retargeted(shown, mine);
      shown = applied(shown, batch);
      return batch;
    }).filter((batch) => !isEmpty(batch));
    this.#settle(base ?? theirs);
  }

  #settle(visit) {
    sessionStorage.removeItem(this.storageKey); // the key changes with the visit
    [this.visit, this.#base, this.#sent] = [visit, visit.revision, nothing()];
  }

  #keep() {
    if (this.isSaved) sessionStorage.removeItem(this.storageKey);
    else sessionStorage.setItem(this.storageKey, JSON.stringify([this.#base, this.#sent, ...this.#waiting]));
  }
}

/** The same changes in as few batches as can be. */
function packed(batches) {
  return batches.filter((batch) => !isEmpty(batch)).reduce((done, batch) =>
    (done.length && canMerge(done.at(-1), batch) ? [...done.slice(0, -1), merged(done.at(-1), batch)] : [...done, batch]), []);
}

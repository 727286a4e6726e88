// The open visit, and the doctor's changes on their way to the server.
//
// A change waits in the queue until the server has saved it. One that collides with another person's
// stays there, and is tried again with each newer state of either, until the doctor chooses.

import { api } from "../api.js";
import { user } from "../page.js";
import { keepUnsent, sendChanges, takeCollided } from "../unsent.js";
import { applied, changesOf, isAlike, joined } from "./changes.js";

/** Typing is saved in steps. What the draft is written from does not wait for the next. */
const BETWEEN_SAVES = 300;
const DRAFTED_FROM = ["grades", "findings", "image"];
const BETWEEN_RETRIES = 1500;
const MOST_AT_ONCE = 500;
const pause = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

export class Saver {
  /** Why the last attempt to save failed, or null. */
  failure = null;
  isGone = false;
  hasSaved = false;
  /** Each has the `change`, and `theirs`, `mine` and `both` as the server last gave them. */
  collisions = [];
  /** Who else edited last. */
  lastOther = null;
  #writer = crypto.randomUUID();
  #count = 0;
  #queue = [];
  /** Those that the server may have saved without our hearing of it. They must stay as they are. */
  #sent = new Set();
  /** Those that were found to collide with `visit` as it is. */
  #answered = new Set();
  /** The revision that the whole queue was made on, or null once another's edit has come between. */
  #base;
  #saving = null;
  #hurry = () => {};

  /** `onOthers(expected, now)` is told when the visit may hold more than this page's changes. */
  constructor(visit, { onChange, onOthers, onGone }) {
    Object.assign(this, { visit, onChange, onOthers, onGone, lastOther: visit.edited_by });
    for (const change of takeCollided(visit.id)) this.#add(change);
    this.#base = this.isSaved ? visit.revision : null;
    keepUnsent(this.#unsent());
    if (!this.isSaved) this.#save();
  }

  get path() {
    return `visits/${this.visit.id}`;
  }

  get isSaved() {
    return !this.#queue.length;
  }

  /** Whether all is saved but what collides. */
  get isAnswered() {
    return this.#queue.every((change) => this.#answered.has(change));
  }

  /** The visit with the unsaved changes laid over it. */
  get shown() {
    return this.#queue.reduce(applied, this.visit);
  }

  /** `edit` is as in the API, and names the sites as `shown` has them. */
  change(edit, inField) {
    const changes = changesOf(this.shown, edit, inField);
    for (const change of changes) this.#add(change);
    if (changes.some(({ subject }) => DRAFTED_FROM.includes(subject))) this.#hurry();
    this.#changed();
  }

  /** Puts `values` in place of theirs. With none, the change is given up. */
  settle(collision, values) {
    this.#queue = this.#queue.filter((change) => change !== collision.change);
    this.collisions = this.collisions.filter((other) => other !== collision);
    if (values) this.#add({ ...collision.change, to: values, seen: collision.theirs });
    this.#changed();
  }

  /** Resolves once the server has answered for every change. It does not wait for one that is away. */
  async flush() {
    this.#hurry();
    while (!this.isAnswered && !this.failure) await Promise.race([this.#save(), pause(20)]);
    if (!this.isAnswered) throw new Error(`Your last changes are not saved yet. ${this.failure}`);
  }

  /** Take a newer state of the visit. While changes are on their way, their answer brings others' edits. */
  adopt(visit, { isOwn = false } = {}) {
    if (visit.id !== this.visit.id || visit.revision < this.visit.revision) return;
    const isEdited = visit.edited_revision !== this.visit.edited_revision;
    if (!isEdited || this.isAnswered || isOwn) this.#take(visit, isEdited, isOwn);
  }

  async followJoin() {
    const visit = await api("GET", `${this.path}/joined`, undefined, { polling: true });
    if (this.isAnswered && visit.id !== this.visit.id) this.#take(visit, true, false);
  }

  /** The visit no longer exists, so nothing of it may stay in the browser either. */
  abandon() {
    if (this.isGone) return;
    [this.isGone, this.failure, this.#queue] = [true, null, []];
    keepUnsent(this.#unsent());
    this.onGone("This visit no longer exists: its patient was erased, or its image was sent again for another.");
  }

  /** As the page closes: a request that outlives it. */
  sendLast() {
    if (!this.isAnswered) sendChanges(this.#unsent(), { keepalive: true }).catch(() => {});
  }

  #unsent(changes = this.#queue) {
    const body = { writer: this.#writer, revision: this.#base, changes: changes.slice(0, MOST_AT_ONCE) };
    return { visit: this.visit.id, body };
  }

  #take(visit, isEdited, isOwn) {
    const before = this.visit;
    this.visit = visit;
    if (this.isSaved) this.#base = visit.revision;
    else if (isEdited) this.#base = null;
    if (isEdited) this.#answered.clear();
    if (isEdited && !isOwn) this.lastOther = visit.edited_by;
    if (!isOwn && (isEdited || visit.images.length > before.images.length)) this.onOthers(before, visit);
    this.#changed();
  }

  #add(change) {
    this.#queue = this.#packed([...this.#queue, { ...change, number: ++this.#count }]);
  }

  /** Each change takes in the last one of its field. A corrected eye may give a site other words, so none passes that. */
  #packed(changes) {
    const { visit } = this;
    const isMove = ({ subject }) => subject === "image";
    return changes.reduce((done, change) => {
      const at = done.findLastIndex((older) => isAlike(visit, older, change));
      const isBarred = done.slice(at + 1).some((other) => isMove(other) !== isMove(change));
      if (at < 0 || isBarred || this.#sent.has(done[at]) || this.#sent.has(change)) return [...done, change];
      return [...done.toSpliced(at, 1), joined(done[at], change)];
    }, []);
  }

  #changed() {
    keepUnsent(this.#unsent());
    if (!this.isAnswered) this.#save();
    this.onChange();
  }

  #save() {
    this.#saving ??= this.#saveAll().finally(() => (this.#saving = null));
    return this.#saving;
  }

  async #saveAll() {
    while (!this.isAnswered) {
      const unsent = this.#unsent(this.#sent.size ? [...this.#sent] : this.#queue);
      this.#sent = new Set(unsent.body.changes);
      const hurried = new Promise((wake) => (this.#hurry = wake));
      try {
        this.#hear(await sendChanges(unsent, { polling: this.failure !== null }));
      } catch (error) {
        if (error.status === 404) return this.abandon();
        this.failure = error.message;
        if (error.status === 422) this.#sent.clear(); // refused as it stands, it may be mended by the next
      }
      if (this.isGone) return;
      keepUnsent(this.#unsent());
      this.onChange();
      await Promise.race([hurried, pause(this.failure ? BETWEEN_RETRIES : BETWEEN_SAVES)]);
    }
  }

  #hear({ visit, collisions, revision, edited_by: editor }) {
    const sent = [...this.#sent];
    this.collisions = collisions.map((each) => ({ ...each, change: sent.find(({ number }) => number === each.number) }));
    this.#answered = new Set(this.collisions.map(({ change }) => change));
    const saved = sent.filter((change) => !this.#answered.has(change));
    const expected = saved.reduce(applied, this.visit);
    this.#sent.clear();
    if (visit.id !== this.visit.id || visit.revision >= this.visit.revision) this.visit = visit;
    else this.#answered.clear();
    this.#queue = this.#packed(this.#queue.filter((change) => !saved.includes(change)));
    [this.#base, this.failure, this.hasSaved] = [this.isSaved ? this.visit.revision : revision, null, true];
    if (revision === null) this.lastOther = [visit.edited_by, editor].find((name) => name !== user) ?? this.lastOther ?? user;
    if (revision === null || visit.images.length > expected.images.length) this.onOthers(expected, visit);
  }
}

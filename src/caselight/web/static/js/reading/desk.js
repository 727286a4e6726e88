// The visit that is open: it ties the viewer, the strip and the cards to the saver.

import { ApiError, api, here } from "../api.js";
import { $, arrange, ask, el, toast } from "../dom.js";
import { hasModel, user } from "../page.js";
import { Card } from "./card.js";
import { settleConflict } from "./dialogs.js";
import { drawFrame, drawOthers, isEditable } from "./frame.js";
import { Saver } from "./saver.js";
import { Strip } from "./strip.js";
import { drawVersions, loadDeliveries } from "./versions.js";
import { Viewer } from "./viewer.js";

export class Desk {
  saver = null;
  openedAt = 0;
  /** The request for a new reading and draft, while there is one. */
  reading = null;
  #cards = new Map();
  #openedId = null;
  #activeId = null;
  #askedAt = null;

  constructor({ onGone }) {
    this.onGone = onGone;
    this.viewer = new Viewer({ onActivate: (id) => this.activate(id), onCompare: () => this.strip.markCompared() });
    this.strip = new Strip(this.viewer, { onJoin: (other) => this.act("join", { other }) });
  }

  get visit() {
    return this.saver.shown;
  }

  get card() {
    return this.#cards.get(this.#activeId);
  }

  /** Everything on the page changes in one go, so that two patients are never on it together. */
  open(visit) {
    const saver = new Saver(visit, {
      onChange: () => saver === this.saver && this.#draw(),
      onConflict: settleConflict,
      onGone: (message) => saver === this.saver && this.onGone(message),
    });
    [this.saver, this.openedAt, this.reading, this.#askedAt] = [saver, performance.now(), null, null];
    this.#openedId = visit.id;
    this.#cards.clear();
    this.viewer.clear();
    this.strip.clear();
    drawOthers(null);
    const path = `${here}/visits/${visit.id}`;
    if (location.pathname !== path) history.pushState(null, "", path);
    this.#draw();
    $("#parts").scrollTop = 0;
    $("#main").focus();
    if (!saver.isSaved) saver.save();
    this.checkIn();
  }

  activate(id) {
    if (id === this.#activeId) return;
    this.#activeId = id;
    this.viewer.compare(null);
    this.#draw();
    if (!this.card.node.matches(":hover, :focus-within")) this.card.node.scrollIntoView({ block: "nearest" });
  }

  activateNext(step) {
    const ids = this.visit.images.map(({ id }) => id);
    this.activate(ids.at((ids.indexOf(this.#activeId) + step) % ids.length));
  }

  /** Put all that was typed on the server's disk. */
  async flush() {
    this.#cards.forEach((card) => card.keywords.commit());
    await this.saver.flush();
  }

  /** A change of the whole visit, such as "amend". The answer may be another visit. */
  async act(action, body = {}, method = "POST") {
    await this.flush();
    const { saver } = this;
    try {
      const visit = await api(method, `${saver.path}/${action}`, { revision: saver.visit.revision, ...body });
      if (visit.id !== saver.visit.id) return this.open(visit);
      this.viewer.compare(null);
      saver.adopt(visit);
    } catch (error) {
      if (error.status === 409) await this.checkIn();
      throw error;
    }
  }

  /** Tell the server that the visit is still open here, and take up what has changed. */
  async checkIn() {
    const { saver } = this;
    if (saver.isGone) return;
    try {
      await this.#checkIn(saver).catch((error) => {
        if (error.status !== 404) throw error;
        return this.#followJoin(saver);
      });
    } catch (error) {
      if (error.status === 404) saver.abandon();
      else if (!(error instanceof ApiError)) throw error;
    }
  }

  /** Another patient's picture or name may be on this page: as a nearest case, or in a reason. */
  async refresh() {
    const { saver } = this;
    await this.checkIn();
    if (saver.isGone || saver !== this.saver) return;
    this.strip.clear();
    this.viewer.compare(null);
    await api("GET", saver.path, undefined, { polling: true }).then((visit) => saver.adopt(visit), () => {});
    this.#draw();
  }

  async latestRecord() {
    await this.flush();
    await this.checkIn();
    return this.visit.record;
  }

  /** With unsaved changes, the saver follows instead, and asks what to do with them. */
  async #followJoin(saver) {
    const visit = await saver.findJoined();
    if (saver !== this.saver || !saver.isSaved || visit.id === saver.visit.id) return;
    this.open(visit);
    toast("This visit was joined to another. Check the patient and the images.", "warn");
  }

  async #checkIn(saver) {
    const { revision, open_by: openBy } = await api("POST", `${saver.path}/presence`, undefined, { polling: true });
    if (revision > saver.visit.revision && saver.isSaved) {
      const [before, visit] = [saver.visit, await api("GET", saver.path, undefined, { polling: true })];
      saver.adopt(visit);
      if (saver === this.saver && saver.visit === visit) tellChange(before, visit);
    }
    await loadDeliveries(saver.visit);
    if (saver !== this.saver || saver.isGone) return;
    drawOthers(isEditable(saver.visit) && openBy);
    drawVersions(saver.visit);
  }

  #draw() {
    if (this.saver.isGone) return;
    const visit = this.visit;
    const editable = isEditable(visit);
    if (visit.id !== this.#openedId) {
      this.#openedId = visit.id; // the saver followed a join
      history.replaceState(null, "", `${here}/visits/${visit.id}`);
    }
    if (!visit.images.some(({ id }) => id === this.#activeId)) this.#activeId = visit.images[0].id;
    this.#readIfDue();
    for (const image of visit.images) {
      if (!this.#cards.has(image.id)) this.#cards.set(image.id, this.#newCard(image.id));
      this.#cards.get(image.id).update(image, {
        editable,
        isActive: image.id === this.#activeId,
        canDetach: visit.state === "open" && visit.images.length > 1,
        isDrafting: image.due && this.reading !== null,
      });
    }
    arrange($("#cards"), visit.images.map(({ id }) => this.#cards.get(id).node));
    // Captions and heat maps follow what is saved, since that is what the server draws.
    this.viewer.show(this.saver.visit.images, this.#activeId);
    this.strip.show(visit, visit.images.find(({ id }) => id === this.#activeId));
    drawFrame(visit, this.saver);
    drawVersions(visit);
  }

  #readIfDue() {
    const { saver } = this;
    const { images, revision } = saver.visit;
    const isDue = isEditable(saver.visit) && images.some(({ due }) => due);
    if (!hasModel || !isDue || this.reading || this.#askedAt === revision) return;
    this.#askedAt = revision;
    const answer = api("POST", `${saver.path}/reading`).catch((error) => void toast(error.message, "danger"));
    this.reading = answer.then((visit) => {
      if (saver !== this.saver) return;
      this.reading = null;
      if (visit) saver.adopt(visit);
      this.#draw();
    });
  }

  #newCard(id) {
    const { saver } = this;
    return new Card(id, {
      onChange: (changes) => isEditable(saver.visit) && saver.change({ images: { [id]: changes } }),
      onActivate: () => this.activate(id),
      onCase: (caseId) => this.strip.compareCase(caseId),
      onDetach: async () => {
        const what = el("p", {}, "It will wait on the worklist, unassigned, with what was written of it.");
        const answer = await ask("Take this image out of the visit?", what, { no: "Leave it", yes: "Take it out" });
        if (answer === "yes") await this.act("detach", { image: id });
      },
    });
  }
}

function tellChange(before, now) {
  if (now.edited_revision > before.edited_revision && now.edited_by !== user) {
    toast(`${now.edited_by} has ${now.state === "signed" ? "signed" : "changed"} this visit. You see the latest.`, "warn");
  } else if (now.images.length > before.images.length) {
    toast("Another image has come in for this visit.", "warn");
  }
}

// A procedure's stills as thumbnails, by organ, and the line that says what the active image is.

import { pictureAddress } from "../api.js";
import { $, arrange, button, el, fill, fillIfChanged } from "../dom.js";
import { dotted } from "../words.js";
import { isEditable } from "./frame.js";
import { remarksOn } from "./remarks.js";

const ACROSS = [3, 4, 5, 6];
const HEADING_HEIGHT = 26;
const sheet = $("#stills");
const [siteChoice, print] = [$("#image-site"), $("#print")];

export class Stills {
  #thumbs = new Map();
  #headings = new Map();
  #seen = new WeakSet();
  #visit = null;
  #image = null;
  #watcher = new IntersectionObserver((entries) => {
    for (const { target, intersectionRatio } of entries) if (intersectionRatio > 0.7) this.#seen.add(target);
  }, { threshold: 0.75 });

  constructor({ onActivate, onChange, onDetach }) {
    Object.assign(this, { onActivate, onChange });
    siteChoice.onchange = () => this.setSite(siteChoice.value || null);
    print.onclick = () => this.togglePrinted();
    $("#detach").onclick = onDetach;
    new ResizeObserver(() => this.#fit()).observe(sheet);
  }

  hasShown({ id }) {
    const thumb = this.#thumbs.get(id);
    return this.#seen.has(thumb) && $("img", thumb).naturalWidth > 0;
  }

  clear() {
    this.#watcher.disconnect();
    this.#thumbs.clear();
  }

  show(visit, image, hasSheet) {
    const hasMoved = image.id !== this.#image?.id;
    [this.#visit, this.#image] = [visit, image];
    const nodes = (site) => {
      const images = visit.images.filter((one) => one.site === site.name);
      return [this.#headingOf(site, images), ...images.map((one, place) => this.#thumbOf(one, place + 1))];
    };
    arrange(sheet, hasSheet ? visit.sites.flatMap(nodes) : []);
    this.#fit();
    if (hasMoved) this.#thumbs.get(image.id)?.scrollIntoView({ block: "nearest" });
    this.#drawLine(visit, image);
  }

  setSite(name, images = [this.#image]) {
    const { eyes, organs } = this.#visit.protocol;
    const change = name in organs ? { organ: name } : (name === null || name in eyes) && { eye: name };
    if (change) this.onChange(Object.fromEntries(images.map(({ id }) => [id, change])));
  }

  nextOrgan(images) {
    const organs = Object.keys(this.#visit.protocol.organs);
    if (organs.length) this.setSite(organs[(organs.indexOf(this.#image.site) + 1) % organs.length], images);
  }

  /** An endoscope passes the organs in turn, so a key at each border sorts a whole procedure. */
  nextOrganFromHere() {
    this.nextOrgan(this.#visit.images.filter(({ id, site }) => site === this.#image.site && id >= this.#image.id));
  }

  togglePrinted() {
    this.onChange({ [this.#image.id]: { printed: !this.#image.printed } });
  }

  /** The thumbnails are as large as they can be with all of them in view. */
  #fit() {
    const sites = this.#visit?.sites ?? [];
    const height = (across) => sites.reduce(
      (sum, { images }) => sum + HEADING_HEIGHT + (Math.ceil(images.length / across) * sheet.clientWidth) / across, 0);
    sheet.style.setProperty("--across", ACROSS.find((across) => height(across) <= sheet.clientHeight) ?? ACROSS.at(-1));
  }

  #headingOf({ name, title }, images) {
    if (!this.#headings.has(name)) this.#headings.set(name, el("h2"));
    const printed = images.filter((image) => image.printed).length;
    return fill(this.#headings.get(name), title, " ", el("span", { class: "muted" }, images.length ? `${images.length}, ${printed} to print` : "no image"));
  }

  #thumbOf(image, number) {
    if (!this.#thumbs.has(image.id)) {
      const picture = el("img", { alt: "", src: pictureAddress("images", image.id, "thumbnail") });
      this.#thumbs.set(image.id, button([picture, el("span")], () => this.onActivate(image.id), { class: "still" }));
      this.#watcher.observe(this.#thumbs.get(image.id));
    }
    const [thumb, remarks] = [this.#thumbs.get(image.id), remarksOn(image, this.#visit)];
    const isActive = image.id === this.#image.id;
    fillIfChanged(thumb.lastChild, [number, image.label, image.printed, remarks, isActive], () => {
      thumb.setAttribute("aria-pressed", isActive);
      thumb.setAttribute("aria-label", (thumb.title = dotted(image.label, image.printed && "printed", ...remarks.map(({ word }) => word))));
      return [el("span", { class: "number" }, number), image.printed && el("span", { class: "printed" }, "print"),
        remarks.length > 0 && el("span", { class: `remark ${remarks[0].kind}` }, remarks[0].word)];
    });
    return thumb;
  }

  #drawLine(visit, image) {
    const { eyes, organs } = visit.protocol;
    const hasOrgans = Object.keys(organs).length > 0;
    const choices = Object.entries(hasOrgans ? organs : { "": "Which eye?", ...eyes });
    const isGuess = isEditable(visit) && hasOrgans && !image.organ;
    fill($("#source"), ($("#source").title = image.source));
    fillIfChanged(siteChoice, choices, () => choices.map(([value, title]) => el("option", { value }, title)));
    siteChoice.value = hasOrgans ? image.site : image.eye ?? "";
    siteChoice.hidden = !isEditable(visit) || choices.length < 2;
    siteChoice.setAttribute("aria-label", `${image.label}: ${hasOrgans ? "organ" : "eye"}`);
    siteChoice.className = isGuess ? "proposed" : siteChoice.value ? "" : "missing";
    fill($("#site-ground"), isGuess && (image.reading?.predicted_site ? "Organ by the model" : "Organ not known"));
    print.setAttribute("aria-pressed", image.printed);
    print.disabled = !isEditable(visit);
    $("#detach").hidden = !isEditable(visit) || visit.images.length < 2;
  }
}

// How a site's keywords were understood: a chip for each thing said, to flip, confirm or remove.
//
// Only the server can read keywords, and a chip's lists hold only for the keywords that it read.
// So an order waits its turn until the chips are of the very keywords that the page has.

import { arrange, button, el, fillIfChanged, toast } from "../dom.js";
import { isUnread } from "./changes.js";

const SIGNS = { present: "+", absent: "−", suspected: "?" };
const isAffirmed = ({ status }) => status === "present" || status === "procedure";
const asTyped = (keyword) => ({ text: keyword, status: null, typed: [keyword] });

/** A sign or a word, so that no status is told by colour alone. */
export const statusMark = (status) => el("span", { class: "status", "aria-hidden": "true" }, SIGNS[status] ?? status);

export class Chips {
  /** Each has a `chip` and its `node`. One stays the same object for as long as its chip stays. */
  #entries = [];
  /** The keywords that the entries stand for. */
  #keywords = [];
  #orders = [];
  #isUnread = false;
  #editable = false;

  /** `field` is where the focus goes from the chips. `onRetype` takes keywords back into it. */
  constructor(field, { onChange, onRetype }) {
    Object.assign(this, { field, onChange, onRetype });
    this.node = el("span", { class: "chips" });
    this.news = el("span", { class: "unseen", role: "status" });
  }

  update(site, editable) {
    [this.#isUnread, this.#editable] = [isUnread(site), editable];
    if (!editable) this.giveUp();
    const focused = this.#entries.find(({ node }) => node.contains(document.activeElement));
    const { length } = this.node.textContent;
    const chips = this.#isUnread ? this.#stillTrue(site.keywords) : withTheRest(site.understood, site.keywords);
    this.#keywords = site.keywords;
    this.#match(chips);
    this.#draw();
    if (focused && !focused.node.isConnected && editable) this.field.focus();
    const hasGrown = this.node.textContent.length > length && document.activeElement === this.field;
    if (hasGrown) requestAnimationFrame(() => this.field.scrollIntoView({ block: "nearest" }));
    if (!this.#isUnread && this.#orders.length) queueMicrotask(() => this.#carryOut());
  }

  focusLast() {
    this.#focus(this.#shown.at(-1));
  }

  /** Drop the orders that still wait, and say so. */
  giveUp(orders = this.#orders) {
    if (!orders.length) return;
    const names = new Set(orders.map(({ entry }) => `“${entry.chip.text}”`));
    toast(`Not changed: ${[...names].join(", ")}. Check the keywords, and try again.`, "warn");
    this.#orders = this.#orders.filter((order) => !orders.includes(order));
  }

  get #shown() {
    return this.#entries.filter((entry) => !this.#orders.some((order) => order.entry === entry && order.list === "removed"));
  }

  #stillTrue(keywords) {
    const chips = this.#entries.map(({ chip }) => chip);
    const isLonger = this.#keywords.every((keyword, at) => keyword === keywords[at]);
    if (isLonger) return [...chips, ...keywords.slice(this.#keywords.length).map(asTyped)];
    return withTheRest(chips.filter(({ typed }) => typed.every((keyword) => keywords.includes(keyword))), keywords);
  }

  /** An entry follows its words, never its place. A typed line goes on only as a single chip. */
  #match(chips) {
    const old = new Set(this.#entries);
    const isSame = (before, now) => (before.status
      ? before.text === now.text && isAffirmed(before) === isAffirmed(now)
      : now.typed.length === 1 && chips.every((chip) => (chip === now) === chip.typed.includes(before.text)));
    const read = [];
    this.#entries = chips.map((chip) => {
      const entry = [...old].find((each) => isSame(each.chip, chip)) ?? this.#newEntry();
      if (chip.status && !entry.chip?.status) read.push(inWords(chip));
      old.delete(entry);
      return Object.assign(entry, { chip });
    });
    if (read.length && document.activeElement === this.field) this.news.textContent = read.join(". ");
    this.giveUp(this.#orders.filter(({ entry }) => old.has(entry)));
  }

  #newEntry() {
    const entry = {};
    const order = (list) => () => this.#order(entry, list);
    // Tab stops only at the chip itself, whose keys do what the small buttons do.
    const small = (sign, action) => button(sign, action, { class: "small", tabindex: -1 });
    // Firefox clicks as Space comes up, although the key has already flipped the chip.
    const onkeyup = (event) => event.preventDefault();
    entry.main = button("", order("flipped"), { class: "said", "aria-describedby": "chip-keys", onkeyup });
    entry.confirm = small("✓", order("confirmed"));
    entry.retype = small("✎", () => this.#retype(entry));
    entry.remove = small("✕", order("removed"));
    entry.node = el("span", { "data-field": true, onkeydown: (event) => this.#onKey(event, entry) },
      entry.main, entry.confirm, entry.retype, entry.remove);
    return entry;
  }

  #draw() {
    const editable = this.#editable;
    for (const entry of this.#entries) {
      const { chip, node, main, confirm, retype, remove } = entry;
      const isWaiting = this.#orders.some((order) => order.entry === entry) || (this.#isUnread && !chip.status);
      node.className = ["chip keyword", chip.status, chip.doubt && "doubted", isWaiting && "waiting"].filter(Boolean).join(" ");
      fillIfChanged(main, [chip.status, chip.text, chip.doubt], () => [
        chip.status && statusMark(chip.status), el("bdi", {}, chip.text), chip.doubt && [" ", el("span", { class: "reason" }, `⚠ ${chip.doubt}`)]]);
      main.disabled = !editable;
      main.setAttribute("aria-label", inWords(chip));
      main.title = [inWords(chip), chip.opposite && `Click or Space: ${chip.opposite}`].filter(Boolean).join("\n");
      name(confirm, editable && chip.confirmed, `Confirm ${chip.text}`, "Enter");
      name(retype, editable && chip.doubt && !chip.confirmed, `Retype ${chip.text}`, "Backspace");
      name(remove, editable, `Remove ${chip.text}`, "Delete");
    }
    arrange(this.node, this.#shown.map(({ node }) => node));
  }

  #order(entry, list) {
    const shown = this.#shown;
    const later = shown.slice(shown.indexOf(entry) + 1);
    if (list === "flipped") this.#focus(entry);
    else this.#focus(list === "removed" ? later[0] : [...later, ...shown].find((each) => each !== entry && each.chip.confirmed));
    if (list === "confirmed" && !entry.chip.confirmed) return;
    this.#orders.push({ entry, list, isLate: this.#isUnread });
    this.#carryOut();
  }

  #carryOut() {
    while (this.#orders.length) {
      const { entry, list, isLate } = this.#orders[0];
      const { chip } = entry;
      const isWholeLine = !chip.status && list === "removed";
      if (this.#isUnread && !(isWholeLine && this.#keywords.includes(chip.text))) break;
      this.#orders.shift();
      const keywords = isWholeLine ? this.#keywords.filter((keyword) => keyword !== chip.text) : chip[list];
      if (keywords) this.#change(entry, list, keywords);
      else if (isLate) this.giveUp([{ entry }]);
      else this.#refuse(entry, list);
    }
    this.#draw();
  }

  #change(entry, list, keywords) {
    const { chip } = entry;
    if (list === "removed") this.#entries = this.#entries.filter((each) => each !== entry);
    else if (list === "flipped") entry.chip = { ...chip, text: chip.opposite, status: isAffirmed(chip) ? "absent" : "present" };
    if (chip.confirmed) entry.chip = { ...entry.chip, doubt: null, confirmed: null };
    this.news.textContent = list === "removed" ? `Removed: ${chip.text}` : inWords(entry.chip);
    this.#keywords = keywords;
    this.onChange(keywords);
  }

  #refuse({ chip }, list) {
    const isLeanedOn = this.#entries.some((each) => each.chip !== chip && each.chip.confirmed && each.chip.typed.includes(chip.typed.at(-1)));
    const remedy = isLeanedOn ? "Settle the marked chips of its line first, or press Backspace to retype it." : "Backspace lets you retype its line.";
    if (list !== "removed") return toast(`“${chip.text}” cannot be flipped. ${remedy}`, "warn");
    toast(`“${chip.text}” cannot go without changing the others, so its line is back in the field.`, "warn");
    this.onRetype(chip.typed);
  }

  #retype(entry) {
    const isCurrent = entry.chip.typed.every((keyword) => this.#keywords.includes(keyword));
    if (isCurrent) this.onRetype(entry.chip.typed);
    else this.giveUp([{ entry }]);
  }

  #focus(entry) {
    (entry?.main ?? this.field).focus();
  }

  #onKey(event, entry) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [shown, { key }] = [this.#shown, event];
    const at = shown.indexOf(entry);
    const action = {
      ArrowLeft: () => this.#focus(shown[Math.max(at - 1, 0)]),
      ArrowRight: () => this.#focus(shown[at + 1]),
      " ": () => this.#order(entry, "flipped"),
      Enter: () => this.#order(entry, "confirmed"),
      Delete: () => this.#order(entry, "removed"),
      Backspace: () => this.#retype(entry),
    }[key];
    if (event.target !== entry.main && [" ", "Enter"].includes(key)) return;
    if (action) event.preventDefault();
    else if (key.length === 1) this.field.focus(); // the letter lands there, and is no command
    if (!event.repeat || key.startsWith("Arrow")) action?.();
  }
}

const inWords = ({ text, status, doubt }) => [status ? `${status}: ${text}` : text, doubt].filter(Boolean).join(", ");

/** A keyword that no chip speaks for is shown as it was typed. */
const withTheRest = (chips, keywords) =>
  [...chips, ...keywords.filter((keyword) => !chips.some(({ typed }) => typed.includes(keyword))).map(asTyped)];

function name(node, isShown, label, key) {
  node.hidden = !isShown;
  node.setAttribute("aria-label", label);
  node.title = `${label} (${key})`;
}

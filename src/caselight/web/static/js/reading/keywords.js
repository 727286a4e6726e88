// A site's keywords: chips, a field that completes from the library's own, and suggestions.

import { api } from "../api.js";
import { button, el, fill, fillIfChanged } from "../dom.js";

const MOST_COMPLETIONS = 7;
const SEPARATOR = /[;，；]|,(?!\d)/;
let known = null;
let fields = 0;

export class Keywords {
  #keywords = [];
  #findings = [];
  #options = [];
  #selected = -1;

  constructor(onChange) {
    this.onChange = onChange;
    this.chips = el("span", { class: "chips" });
    this.list = el("ul", { id: `completions-${++fields}`, class: "plain", role: "listbox", "aria-label": "Completions", hidden: true });
    this.input = el("input", {
      role: "combobox", "aria-autocomplete": "list", "aria-controls": this.list.id, "aria-expanded": "false",
      autocomplete: "off", maxlength: 200, placeholder: "Keywords",
      oninput: () => this.#complete(), onkeydown: (event) => this.#onKey(event), onblur: () => this.commit(),
    });
    this.suggestions = el("span", { class: "suggestions" });
    this.field = el("div", { class: "keywords" }, this.chips, this.input, this.suggestions, this.list);
  }

  update({ title, keywords, ticked, known_findings: findings, suggested_keywords: suggested }, editable) {
    [this.#keywords, this.#findings] = [keywords, findings];
    this.input.setAttribute("aria-label", `${title}: keywords`);
    this.input.hidden = !editable;
    this.field.hidden = !editable && !keywords.length && !Object.keys(ticked).length;
    fillIfChanged(this.chips, [keywords, editable], () => keywords.map((keyword) =>
      button(editable ? `${keyword} ✕` : keyword, () => this.#remove(keyword),
        { class: "chip", disabled: !editable, "aria-label": editable && `Remove ${keyword}` })));
    const offered = editable ? suggested.filter((one) => !keywords.includes(one)) : [];
    fillIfChanged(this.suggestions, offered, () => offered.map((keyword) =>
      button(`+ ${keyword}`, () => this.#accept(keyword),
        { class: "chip suggested", "aria-label": `Add the suggested keyword ${keyword}` })));
  }

  /** What was typed becomes keywords, so that leaving the field or signing loses none. */
  commit(text = this.input.value) {
    this.input.value = "";
    this.#showOptions([]);
    this.#add(text.split(SEPARATOR));
  }

  #add(texts) {
    const words = texts.map((text) => text.trim().replace(/\s+/g, " ")).filter(Boolean);
    const keywords = [...new Set([...this.#keywords, ...words])];
    if (keywords.length > this.#keywords.length) this.onChange(keywords);
  }

  #accept(keyword) {
    this.input.focus();
    this.#add([keyword]);
  }

  #remove(keyword) {
    this.input.focus();
    this.onChange(this.#keywords.filter((other) => other !== keyword));
  }

  async #complete() {
    known ??= api("GET", "keywords").catch(() => []);
    const all = [...new Set([...this.#findings, ...await known])];
    const typed = this.input.value.trim().toLowerCase();
    const fits = all.filter((one) => typed && one.toLowerCase().includes(typed) && !this.#keywords.includes(one));
    const begins = (keyword) => keyword.toLowerCase().startsWith(typed);
    this.#showOptions(fits.sort((a, b) => begins(b) - begins(a)).slice(0, MOST_COMPLETIONS));
  }

  /** None is selected at first: Enter must never turn "haemorrhage" into "no haemorrhage". */
  #showOptions(options, selected = -1) {
    [this.#options, this.#selected] = [options, selected];
    const onpointerdown = (event) => {
      event.preventDefault();
      this.commit(event.target.textContent);
    };
    fill(this.list, options.map((option, place) => el("li", {
      id: `${this.list.id}-${place}`, role: "option", "aria-selected": String(place === selected), onpointerdown,
    }, option)));
    this.list.hidden = !options.length;
    this.input.setAttribute("aria-expanded", options.length > 0);
    this.input.setAttribute("aria-activedescendant", selected < 0 ? "" : `${this.list.id}-${selected}`);
  }

  #onKey(event) {
    if (event.isComposing || event.ctrlKey || event.metaKey) return;
    const count = this.#options.length;
    if (event.key === "Enter") this.commit(this.#options[this.#selected]);
    else if (event.key === "ArrowDown" && count) this.#showOptions(this.#options, (this.#selected + 1) % count);
    else if (event.key === "ArrowUp" && count) this.#showOptions(this.#options, Math.max(this.#selected - 1, -1));
    else if (event.key === "Escape" && count) this.#showOptions([]);
    else if (event.key === "Backspace" && !this.input.value && !event.repeat && this.#keywords.length) this.#remove(this.#keywords.at(-1));
    else return;
    event.preventDefault();
  }
}

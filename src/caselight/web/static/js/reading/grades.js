// One scale of a site: a button for each grade, who says which it is, and what that grade means.

import { button, el, fill, fillIfChanged } from "../dom.js";
import { capital, chanceText, gradeColour, percent } from "../words.js";

const MOST_BUTTONS = 9;
const LIKELIEST = 5;
const WHO = { doctor: "✓ chosen", keyword: "✓ keyword", finding: "from a finding", model: "model" };

export const isDoctors = ({ by }) => by === "doctor" || by === "keyword";

export class Grades {
  #scale = null;
  #given = null;
  #chances = {};

  constructor(key, onGrade) {
    this.onGrade = onGrade;
    this.key = el("kbd", { "aria-hidden": "true" }, key);
    this.name = el("strong");
    this.who = el("span", { class: "who" });
    this.definition = el("span", { class: "muted" });
    this.buttons = el("div", { class: "grades", role: "group" });
    this.node = el("div", { class: "scale" }, el("p", { class: "small" }, this.name, " ", this.key, " ", this.who, " ", this.definition), this.buttons);
  }

  update(scale, site, editable) {
    const [given, predicted] = [site.grades[scale.key], editable && site.prediction.grades[scale.key]];
    [this.#scale, this.#given, this.#chances] = [scale, given, predicted?.probabilities ?? {}];
    const others = given.by === "model" && predicted ? predicted.plausible.filter((grade) => grade !== given.grade) : [];
    fill(this.name, capital(scale.key)).title = scale.title ?? "";
    fill(this.who, given.grade ? editable && WHO[given.by] : "no grade", given.by === "model" && predicted?.unchecked && ", unchecked", others.length > 0 && `, could be ${others.join(" or ")}`);
    this.node.classList.toggle("proposed", Boolean(given.grade) && !isDoctors(given));
    this.node.classList.toggle("healthy", scale.healthy.includes(given.grade));
    this.node.classList.toggle("short", !editable || scale.grades.length <= 3);
    this.buttons.setAttribute("aria-label", `${site.title}: ${scale.key}`);
    const grades = editable ? this.#onShow() : [given.grade].filter(Boolean);
    fillIfChanged(this.buttons, [grades, this.#chances], () => [
      grades.map((grade) => this.#button(grade)),
      editable && scale.grades.length > MOST_BUTTONS && el("select", {
        "aria-label": "All grades", onchange: ({ target }) => this.onGrade(target.value || null),
      }, el("option", { value: "" }, "No grade"), scale.grades.map((grade) => el("option", { value: grade }, grade))),
    ]);
    for (const control of this.buttons.children) {
      control.disabled = !editable;
      if (control.matches("select")) control.value = given.grade ?? "";
      else control.setAttribute("aria-pressed", control.value === given.grade);
    }
    fill(this.definition, scale.definitions[given.grade]).title = this.definition.textContent;
    this.key.hidden = !editable;
  }

  /** Where a scale begins with health, that is 0, so that the key 2 gives grade II. */
  chooseByDigit(digit) {
    const { grades, healthy } = this.#scale;
    const grade = this.#onShow()[digit - (grades.length <= MOST_BUTTONS && healthy.includes(grades[0]) ? 0 : 1)];
    if (grade) this.onGrade(grade);
  }

  chooseNext() {
    const { grades } = this.#scale;
    this.onGrade(grades[(grades.indexOf(this.#given.grade) + 1) % grades.length]);
  }

  /** Of a long scale, the likeliest grades get buttons, and a list has the rest. */
  #onShow() {
    const [{ grades }, chances] = [this.#scale, this.#chances];
    if (grades.length <= MOST_BUTTONS) return grades;
    return grades.toSorted((a, b) => (chances[b] ?? 0) - (chances[a] ?? 0)).slice(0, LIKELIEST);
  }

  /** Pressing the doctor's own choice again takes the grade away. */
  #button(grade) {
    const choose = () => this.onGrade(this.#given.by === "doctor" && this.#given.grade === grade ? null : grade);
    const chance = this.#chances[grade] ?? 0;
    const node = button([grade, chance >= 0.01 && [" ", el("span", { class: "chance" }, chanceText(chance))]], choose,
      { value: grade, title: this.#scale.definitions[grade] });
    node.style.setProperty("--chance", percent(chance));
    node.style.setProperty("--colour", gradeColour(grade, this.#scale));
    return node;
  }
}

// One image's card in the report: its eye, grade, keywords and text.

import { button, el, fill, fillIfChanged } from "../dom.js";
import { healthyGrades, paired, scale } from "../page.js";
import { dotted, gradeColour, percent } from "../words.js";
import { Editor } from "./editor.js";
import { Keywords } from "./keywords.js";

const MOST_GRADE_BUTTONS = 9;
/** Where a scale begins with health, that is 0, so that the key 2 gives grade II. */
const FIRST_DIGIT = scale?.grades.length <= MOST_GRADE_BUTTONS && healthyGrades.includes(scale.grades[0]) ? 0 : 1;

export class Card {
  #image = null;

  constructor(id, { onChange, onActivate, onDetach, onCase }) {
    this.onChange = onChange;
    this.title = el("h2");
    this.source = el("span", { class: "source muted small" });
    this.eye = el("select", { hidden: !paired, onchange: () => onChange({ eye: this.eye.value || null }) },
      [["", "Which eye?"], ["right", "Right eye"], ["left", "Left eye"]].map(([value, text]) => el("option", { value }, text)));
    this.detach = button("Take out", onDetach, { class: "quiet", title: "This image is not of this visit" });
    this.notices = el("div", { class: "stack" });
    this.grades = el("div", { class: "grades", role: "group", hidden: !scale });
    this.verdict = el("p", { class: "muted small", hidden: !scale });
    this.doubts = el("ul", { class: "plain small doubts" });
    this.keywords = new Keywords(id, (keywords) => onChange({ keywords }));
    this.editor = new Editor({ onText: (text) => onChange({ text }), onCase });
    this.node = el("article", { class: "card stack", onfocusin: onActivate, onpointerdown: onActivate },
      el("header", { class: "row" }, this.title, this.source, this.detach, this.eye),
      this.notices, this.grades, this.verdict, this.doubts, this.keywords.field,
      this.editor.field, this.editor.offer, this.editor.grounds);
  }

  update(image, { editable, isActive, canDetach, isDrafting }) {
    this.#image = image;
    this.node.classList.toggle("active", isActive);
    fill(this.title, image.label);
    fill(this.source, (this.source.title = image.source));
    this.eye.value = image.eye ?? "";
    this.eye.hidden = !paired || !editable;
    this.eye.classList.toggle("missing", !image.eye);
    this.eye.setAttribute("aria-label", `${image.label}: eye`);
    this.detach.hidden = !canDetach;
    this.#drawNotices(image, editable);
    if (scale) this.#drawGrades(image, editable);
    this.keywords.update(image, editable);
    this.editor.update(image, editable, isDrafting && !image.written);
  }

  chooseGrade(digit) {
    const grade = scale && this.#gradesOnShow()[digit - FIRST_DIGIT];
    if (grade) this.onChange({ grade });
  }

  #drawNotices({ reading, under_another_patient: isShared }, editable) {
    const notices = [
      isShared && "The very same image is filed under another patient. Check whose it is.",
      editable && reading?.reason && `${reading.reason} You can still grade and report it.`,
    ].filter(Boolean);
    fillIfChanged(this.notices, notices, () => notices.map((text) => el("p", { class: "notice warn" }, text)));
    fill(this.doubts, editable && reading?.warnings.map((text) => el("li", {}, text)));
  }

  /** Of a long scale, the likeliest grades get buttons, and a list has the rest. */
  #gradesOnShow() {
    const chances = this.#image.reading?.probabilities ?? {};
    if (scale.grades.length <= MOST_GRADE_BUTTONS) return scale.grades;
    return scale.grades.toSorted((a, b) => (chances[b] ?? 0) - (chances[a] ?? 0)).slice(0, 5);
  }

  #drawGrades(image, editable) {
    const chances = image.reading?.probabilities ?? {};
    this.grades.setAttribute("aria-label", `${image.label}: grade`);
    fillIfChanged(this.grades, chances, () => [
      this.#gradesOnShow().map((grade, place) => this.#gradeButton(grade, place, chances)),
      scale.grades.length > MOST_GRADE_BUTTONS && el("select", {
        "aria-label": "All grades", onchange: ({ target }) => this.onChange({ grade: target.value || null }),
      }, el("option", { value: "" }, "No grade"), scale.grades.map((grade) => el("option", { value: grade }, grade))),
    ]);
    for (const control of this.grades.children) {
      control.disabled = !editable;
      if (control.matches("select")) control.value = image.grade ?? "";
      else control.setAttribute("aria-pressed", control.value === image.grade);
    }
    fill(this.verdict, verdict(image, editable));
  }

  /** Pressing the doctor's own choice again takes the grade away. */
  #gradeButton(grade, place, chances) {
    const choose = () => this.onChange({ grade: this.#image.chosen && this.#image.grade === grade ? null : grade });
    const chance = grade in chances ? chanceText(chances[grade]) : Object.keys(chances).length > 0 && "–";
    const node = button([el("span", {}, grade), el("span", { class: "chance" }, chance)], choose,
      { value: grade, title: `Key ${place + FIRST_DIGIT}` });
    node.style.setProperty("--chance", percent(chances[grade] ?? 0));
    node.style.setProperty("--colour", gradeColour(grade));
    return node;
  }
}

/** A model is never certain, and rounding must not say that it is. */
const chanceText = (chance) => (chance > 0.99 ? ">99%" : chance < 0.01 ? "<1%" : percent(chance));

function verdict({ reading, chosen, grade }, editable) {
  const own = chosen && `${editable ? "Your grade" : "Grade"}: ${grade ?? "none given"}`;
  if (!reading?.grade) return own || "No grade yet";
  const others = reading.plausible.filter((other) => other !== reading.grade);
  const referral = reading.or_worse[scale.refer_from];
  return dotted(
    own,
    `Model: ${reading.grade}${others.length && !chosen ? `, could be ${others.join(" or ")}` : ""}`,
    referral !== undefined && `${scale.refer_from} or worse ${chanceText(referral)}`,
  );
}

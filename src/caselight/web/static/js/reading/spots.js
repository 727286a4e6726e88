// What the rings are of, a grade or a finding, and each image's spots of that.

import { api } from "../api.js";
import { $, el, fillIfChanged } from "../dom.js";
import { capital } from "../words.js";

const choice = $("#heat-subject");
/** The keys step past a finding that is less likely than this, since it would get no rings. */
const WORTH_A_LOOK = 0.1;

const option = (text, query, isStep = false) => el("option", { value: new URLSearchParams(query), "data-step": isStep }, text);
const group = (label, options) => options.length > 0 && el("optgroup", { label }, options);

export class Spots {
  #found = new Map();

  constructor(onChange) {
    this.onChange = choice.onchange = onChange;
  }

  clear() {
    this.#found.clear();
    choice.selectedIndex = 0;
  }

  /** Lists all that the model has learnt: findings by their greatest probability in the visit. */
  offer({ images }, isOn) {
    if (!isOn) this.#found.clear(); // so that what failed is asked for again
    const readings = images.map(({ reading }) => reading).filter(Boolean);
    const scales = Object.entries(Object.assign({}, ...readings.map(({ grades }) => grades)))
      .map(([scale, { probabilities }]) => [scale, Object.keys(probabilities)]);
    const likeliest = (name) => Math.max(...readings.map((one) => one.finding_probabilities[name] ?? 0));
    const names = new Set(readings.flatMap((one) => Object.keys(one.finding_probabilities)));
    const findings = [...names].map((name) => [name, likeliest(name)]).sort((a, b) => b[1] - a[1]);
    const chosen = choice.value;
    fillIfChanged(choice, [scales, findings], () => [
      group("The grade that is given", scales.map(([scale]) => option(capital(scale), { scale }, true))),
      group("Findings", findings.map(([finding, chance]) => option(`${capital(finding)}, ${Math.round(100 * chance)}%`, { finding }, chance >= WORTH_A_LOOK))),
      scales.map(([scale, grades]) => group(capital(scale), grades.map((grade) => option(grade, { scale, grade })))),
    ]);
    choice.selectedIndex = Math.max([...choice.options].findIndex(({ value }) => value === chosen), 0);
    choice.hidden = !isOn || !choice.length;
  }

  chooseNext() {
    const steps = [...choice.querySelectorAll("[data-step]")];
    choice.selectedIndex = steps.find(({ index }) => index > choice.selectedIndex)?.index ?? 0;
    this.onChange();
  }

  /** An image's `caption` and `spots`. `onChange` is called once they have come. */
  of(image, { sites }) {
    if (!image.reading) return { caption: "no model has read it" };
    const query = new URLSearchParams(choice.value);
    const given = sites.find(({ name }) => name === image.site).grades[query.get("scale")]?.grade;
    if (given && !query.has("grade")) query.set("grade", given);
    const path = `images/${image.id}/spots?${query}`;
    const key = `${image.reading.model} ${path}`;
    if (!this.#found.has(key)) {
      const sighting = { caption: "looking for spots…" };
      this.#found.set(key, sighting);
      api("GET", path).catch((error) => ({ caption: error.message })).then((answer) => {
        Object.assign(sighting, answer);
        if (this.#found.get(key) === sighting) this.onChange();
      });
    }
    return this.#found.get(key);
  }
}

// A new library's scale, and whether a library's images are of eyes.

import { api, here } from "./api.js";
import { $, onSubmit } from "./dom.js";
import "./page.js";

function askScale(form) {
  form.addEventListener("change", () => {
    const choice = form.elements.scale.value;
    $("#own-grades").hidden = choice !== "own";
    form.elements.grades.required = choice === "own";
    form.elements.grades.disabled = choice !== "own";
    $("#pairing").hidden = !["own", ""].includes(choice);
  });
  onSubmit(form, async ({ scale, grades, paired }) => {
    await api("PUT", "setup", { scale: scale === "own" ? grades : scale, paired: Boolean(paired) });
    location.assign(`${here}/library#add`);
  });
}

function askEyes(form) {
  onSubmit(form, async ({ paired }) => {
    await api("PUT", "setup/paired", { paired: paired === "true" });
    location.assign(here);
  });
}

if ($("#setup")) askScale($("#setup"));
else askEyes($("#eyes"));

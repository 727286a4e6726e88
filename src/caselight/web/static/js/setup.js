// The choices that a new library begins with.

import { api, here } from "./api.js";
import { $, onSubmit } from "./dom.js";
import "./page.js";

const form = $("#setup");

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

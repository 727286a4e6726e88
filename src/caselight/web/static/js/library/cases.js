// Browsing the cases, by the grades of any scale, by text and by a region of the map.

import { api, latestOnly } from "../api.js";
import { $, button, drawPager, el, fill, fillIfChanged, valuesOf } from "../dom.js";
import { capital, counted, gradeTag } from "../words.js";
import { openCase, tile } from "./case.js";
import { CaseMap } from "./map.js";
import { scales } from "./scales.js";
import { total } from "./shared.js";

const MOST_SELECTED = 5000;
const UNGRADED = "ungraded";
const filters = $("#filters");
const map = new CaseMap($("canvas"), { onCase: openCase, onRegion: select });
let [page, ids, counts] = [0, null, []];

const chosenScale = () => scales.find(({ key }) => key === filters.elements.scale.value);

/** Radio buttons carry a grade's place on the scale, since a grade may have any name. */
const chosenGrade = () => chosenScale()?.grades[valuesOf(filters).grade] ?? null;

const load = latestOnly(() => {
  const { grade, retired, text } = valuesOf(filters);
  return api("POST", "cases/search", {
    scale: chosenScale()?.key, grade: chosenGrade(), ungraded: grade === UNGRADED, retired: Boolean(retired), text: text ?? "", ids, page,
  });
}, (found) => {
  if (page > 0 && !found.cases.length) return goTo(0);
  fillIfChanged($("#tiles"), [found.cases, chosenScale()], () => found.cases.map((one) => tile(one, "thumbnail", chosenScale())));
  fill($("#no-cases"), counts.length ? "No case matches." : "This library has no cases yet.").hidden = found.total > 0;
  drawPager($("#pager"), page, found, goTo);
});

export async function showCases() {
  const choice = filters.elements.scale;
  const chosen = choice.value;
  fillIfChanged(choice, scales, () => scales.map(({ key }) => el("option", { value: key, selected: key === chosen }, capital(key))));
  choice.hidden = scales.length < 2;
  await showScale();
}

async function showScale() {
  const scale = chosenScale();
  const query = scale ? `?scale=${encodeURIComponent(scale.key)}` : "";
  const isOvertaken = () => scale?.key !== chosenScale()?.key;
  const newCounts = await api("GET", `cases/counts${query}`);
  if (isOvertaken()) return;
  counts = newCounts;
  drawGradeFilters();
  await load();
  try {
    const dots = await api("GET", `cases/map${query}`);
    if (isOvertaken()) return;
    map.show(dots, scale);
    fill($(".legend"), scale?.grades.slice(0, 12).map((grade) => gradeTag(grade, scale)));
    fill($("#map-note"), "Cases that look alike to the model lie together. Click a dot to open it, or drag round some to list them.");
  } catch (error) {
    fill($("#map-note"), error.message);
  }
}

function drawGradeFilters() {
  const [scale, { grade: chosen, retired }] = [chosenScale(), valuesOf(filters)];
  const shown = counts.filter((count) => Boolean(count.retired) === Boolean(retired));
  const countOf = (grade) => total(shown.filter((count) => count.grade === grade));
  const choices = [
    ["", "All", total(shown)],
    ...(scale?.grades ?? []).map((grade, place) => [String(place), grade, countOf(grade)]),
    ...(scale && countOf(null) ? [[UNGRADED, "no grade", countOf(null)]] : []),
  ];
  fillIfChanged($("#grade-filters"), choices, () => choices.map(([value, title, count]) => el("label", {},
    el("input", { type: "radio", name: "grade", value, checked: value === (chosen ?? "") }),
    title, " ", el("span", { class: "count" }, count.toLocaleString("en")))));
}

function select(cases) {
  ids = cases && cases.slice(0, MOST_SELECTED);
  const showAll = () => {
    map.clearRegion();
    select(null);
  };
  const some = cases?.length > MOST_SELECTED ? `The first ${MOST_SELECTED} of ` : "";
  fill($("#selection"), cases && [`${some}${counted(cases.length, "case")} in the marked part of the map`,
    button("Show all", showAll, { class: "link" })]).hidden = !cases;
  goTo(0);
}

function goTo(newPage) {
  page = newPage;
  scrollTo(0, 0);
  load();
}

filters.onsubmit = (event) => event.preventDefault();
filters.oninput = ({ target }) => {
  if (target.name === "scale") {
    $("#grade-filters input").checked = true;
    map.highlight(null);
    page = 0;
    return showScale();
  }
  drawGradeFilters();
  map.highlight(chosenGrade());
  goTo(0);
};

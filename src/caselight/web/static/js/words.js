// How dates, numbers, patients and grades are written.

import { el } from "./dom.js";
import { scale as mainScale } from "./page.js";

// The month is spelt, since 01/02 is two different days.
const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });
const MOMENT = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });

export const day = (date) => (date ? DAY.format(new Date(date)) : "No date");
export const moment = (time) => MOMENT.format(new Date(time));
export const percent = (share) => `${Math.round(share * 100)}%`;
/** A model is never certain, and rounding must not say that it is. */
export const chanceText = (chance) => (chance > 0.99 ? ">99%" : chance < 0.01 ? "<1%" : percent(chance));
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
/** With commas, "no exudates" and "drusen" would read as one denial. */
export const keywordsText = (keywords) => keywords.join("; ");
export const eyeName = (eye) => eye && `${capital(eye)} eye`;
export const counted = (count, thing) =>
  `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;

export const ageAndSex = ({ age, sex }) => dotted(age !== null && counted(age, "year"), sex);

/** From cool to hot along an ordered scale, and evenly round the wheel otherwise. */
export function gradeColour(grade, scale = mainScale) {
  const rank = scale?.grades.indexOf(grade) ?? -1;
  if (rank < 0) return "#687384";
  const count = scale.grades.length;
  const hue = scale.ordered ? 220 - (230 * rank) / Math.max(count - 1, 1) : 220 + (360 * rank) / count;
  return `oklch(${scale.ordered || rank % 2 ? 0.76 : 0.66} 0.15 ${hue})`;
}

/** "moderate, maculopathy present": only the main scale goes without its name. */
export const gradesText = (grades) =>
  Object.entries(grades).map(([key, grade], place) => grade && (place ? `${key} ${grade}` : grade)).filter(Boolean).join(", ");

export const outcomeKind = ({ routine, within_days: days }) => (routine ? "routine" : days === 0 ? "urgent" : "action");

export function dueText({ within_days: days, due }) {
  if (days === null) return "";
  return days === 0 ? "at once" : due ? `by ${day(due)}` : `within ${counted(days, "day")}`;
}

export function gradeTag(grade, scale = mainScale) {
  const tag = el("span", { class: "grade" }, grade ?? "no grade");
  tag.style.setProperty("--colour", gradeColour(grade, scale));
  return tag;
}

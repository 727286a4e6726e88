// The library's scales, and where a case has its grade on each.

import { api } from "../api.js";

/** The main one first. */
export let scales = [];

export async function loadScales() {
  ({ scales } = (await api("GET", "protocol")).protocol);
}

const isMain = (scale) => scale.key === scales[0].key;

export const gradeOf = (found, scale) => (isMain(scale) ? found.grade : found.other_grades[scale.key]) ?? null;

/** Whether the scale is for the organ that a case shows, as far as that is known. */
export const appliesTo = ({ organ }, scale) => !organ || !scale.organ || scale.organ === organ;

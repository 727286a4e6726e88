// What the library page's sections share.

import { api } from "../api.js";

/** "library" fires when cases or models have changed, and "job" when one was started. */
export const changes = new EventTarget();

export async function change(method, path, body) {
  const answer = await api(method, path, body);
  changes.dispatchEvent(new Event("library"));
  return answer;
}

export async function startJob(path, body) {
  await api("POST", path, body);
  changes.dispatchEvent(new Event("job"));
}

export const loadCounts = () => api("GET", "cases/counts");

export const total = (counts) => counts.reduce((sum, { cases }) => sum + cases, 0);

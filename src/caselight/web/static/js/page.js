// What every page behind the sign-in shares: its facts, its keys, and the end of an idle sign-in.

import { api, goToSignIn, poll } from "./api.js";
import { $, toast } from "./dom.js";

const facts = document.body.dataset;
export const user = facts.user;
export const blank = facts.blank;
export const isAdministrator = JSON.parse(facts.administrator);
export const scale = JSON.parse(facts.scale);
/** Until someone says that the images are not of eyes, the pages ask for the eye. */
export const paired = JSON.parse(facts.paired) !== false;
export const hasModel = JSON.parse(facts.model) !== null;

/** Keys by name: "n", "Shift+r", "F2". While a field has the focus, only `whileTyping` work. */
export function bindKeys(keys, whileTyping = {}) {
  const letterKeys = $("#letter-keys");
  letterKeys.checked = !localStorage.getItem("no-letter-keys");
  letterKeys.onchange = () => localStorage.setItem("no-letter-keys", letterKeys.checked ? "" : "1");
  keys["?"] = $("#open-help").onclick = () => $("#help").showModal();
  addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.isComposing || event.altKey || $("dialog[open]")) return;
    const name = keyName(event);
    const allowed = !takesKey(event) && (event.key.length > 1 || letterKeys.checked);
    const action = whileTyping[name] ?? (allowed && keys[name]);
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || /^(Arrow|[+=-])/.test(name)) action();
  });
}

function keyName({ key, ctrlKey, metaKey, shiftKey }) {
  const isLetter = /^[a-z]$/i.test(key);
  const name = isLetter ? `${shiftKey ? "Shift+" : ""}${key.toLowerCase()}` : key;
  return ctrlKey || metaKey ? `Ctrl+${name}` : name;
}

function takesKey({ target, key }) {
  if (target.matches("[type=range], [type=radio]")) return key.startsWith("Arrow");
  return target.matches("input, select, textarea:not([readonly])");
}

function watchIdleness() {
  let [lastUse, lastTold] = [Date.now(), Date.now()];
  for (const kind of ["keydown", "pointerdown", "wheel"]) {
    addEventListener(kind, () => (lastUse = Date.now()), { passive: true, capture: true });
  }
  poll(10_000, async () => {
    const polling = lastUse <= lastTold;
    lastTold = Date.now();
    await api("GET", "/api/me", undefined, { polling }).catch(() => {
      // With the server away, nobody else will take the patient off the screen.
      if (Date.now() - lastUse > facts.idleSeconds * 1000) goToSignIn();
    });
  });
}

watchIdleness();
addEventListener("unhandledrejection", ({ reason }) => toast(reason.message, "danger"));
addEventListener("click", ({ target }) => target.closest("[data-close]")?.closest("dialog").close());
$("#sign-out")?.addEventListener("click", async () => {
  await api("POST", "/api/sign-out");
  sessionStorage.clear();
  location.replace("/sign-in");
});

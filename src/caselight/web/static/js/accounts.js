// Accounts, and one's own password.

import { api } from "./api.js";
import { $, button, el, fill, onSubmit, toast } from "./dom.js";
import { isAdministrator } from "./page.js";

let resetting;

async function load() {
  fill($("#accounts tbody"), (await api("GET", "/api/accounts")).map(row));
}

function row(account) {
  const { id, name, role, disabled } = account;
  const otherRole = role === "reader" ? "administrator" : "reader";
  const change = async (access) => {
    await api("PUT", `/api/accounts/${id}/access`, access);
    await load();
  };
  const actions = el("div", { class: "row" },
    button("Set a password", () => askPassword(account)),
    button(`Make ${otherRole}`, () => change({ role: otherRole })),
    button(disabled ? "Enable" : "Disable", () => change({ disabled: !disabled })));
  const cells = [[name, " ", el("span", { class: "muted small" }, `account ${id}`)], role,
    disabled ? "disabled" : "in use", actions];
  return el("tr", {}, cells.map((cell) => el("td", {}, cell)));
}

function askPassword(account) {
  resetting = account;
  fill($("#reset-title"), `Set a password for ${account.name}`);
  $("#reset form").reset();
  $("#reset").showModal();
}

onSubmit($("#own-password"), async (values) => {
  await api("PUT", "/api/me/password", values);
  $("#own-password").reset();
  toast("Your password is changed, and your other sign-ins have ended.");
});

if (isAdministrator) {
  onSubmit($("#new-account"), async (values) => {
    const account = await api("POST", "/api/accounts", values);
    $("#new-account").reset();
    toast(`${account.name} can now sign in.`);
    await load();
  });
  onSubmit($("#reset form"), async (values) => {
    await api("PUT", `/api/accounts/${resetting.id}/password`, values);
    $("#reset").close();
    toast(`${resetting.name} has a new password.`);
  });
  load();
}

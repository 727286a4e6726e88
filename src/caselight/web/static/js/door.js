// Signing in, and making the first account.

import { api } from "./api.js";
import { $, onSubmit } from "./dom.js";

const form = $("form");

onSubmit(form, async (values) => {
  if (location.pathname === "/welcome") values.secret = location.hash.slice(1);
  await api("POST", form.dataset.route, values);
  const then = new URLSearchParams(location.search).get("then") ?? "";
  location.replace(then.startsWith("/libraries/") ? then : "/");
});

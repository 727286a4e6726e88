// What is amiss with an image: in a word for its picture, and in a sentence for its card.

import { isEditable } from "./frame.js";

export function remarksOn({ under_another_patient: isShared, disputed_site: seen, reading }, visit) {
  const { eyes, organs } = visit.protocol;
  const title = seen && (eyes[seen] ?? organs[seen] ?? seen).toLowerCase();
  const remark = (kind, word, text) => ({ kind, word, text });
  return [
    isShared && remark("danger", "another patient’s?", "The very same image is filed under another patient. Check whose it is."),
    isEditable(visit) && seen && remark(seen in eyes ? "danger" : "warn", `${title}?`, `To the model it looks like the ${title}.`),
    isEditable(visit) && reading?.reason && remark("warn", "refused", `${reading.reason} You can still grade and report it.`),
  ].filter(Boolean);
}

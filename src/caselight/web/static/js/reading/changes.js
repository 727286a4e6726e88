// The doctor's changes as data: how two become one, and what a visit looks like with them.
//
// A batch is the body of one request. As on the server, its `sites` apply before its `images`, so
// words go along with a picture whose eye is then corrected. `anchors` holds the images that each
// site had when it was edited, to find it again where someone else has corrected an eye.

export const nothing = () => ({ sites: {}, images: {}, anchors: {} });
const OF_THE_VISIT = ["outcome", "impression", "reason"];
const isBlank = (object) => !Object.keys(object).length;
export const isEmpty = (batch) => isBlank(batch.sites) && isBlank(batch.images) && !OF_THE_VISIT.some((key) => key in batch);

/** What is said after a correction of an eye uses the new names, so it needs a request of its own. */
export const canMerge = (older, newer) => isBlank(newer.sites) || !Object.values(older.images).some((image) => "eye" in image);

export function merged(older, newer) {
  const both = (key, join) => Object.entries(newer[key]).reduce(
    (all, [name, changes]) => ({ ...all, [name]: join(all[name] ?? {}, changes) }), older[key]);
  const anchors = { ...older.anchors, ...newer.anchors };
  return { ...older, ...newer, anchors, sites: both("sites", mergedSite), images: both("images", (a, b) => ({ ...a, ...b })) };
}

function mergedSite(older, newer) {
  const site = { ...older, ...newer };
  for (const key of ["grades", "findings"]) if (key in site) site[key] = { ...older[key], ...newer[key] };
  return site;
}

/** The visit as it will be once the batch is saved. Drafts and the protocol's outcome follow then. */
export function applied(visit, batch) {
  const sites = visit.sites.map((site) => (site.name in batch.sites ? editedSite(site, batch.sites[site.name]) : site));
  let shown = { ...visit, sites, images: visit.images.map((image) => ({ ...image, ...batch.images[image.id] })) };
  for (const image of shown.images) {
    const { eye, organ } = batch.images[image.id] ?? {};
    const name = eye === null ? `image-${image.id}` : eye ?? organ;
    if (name && name !== image.site) shown = moved(shown, image, name);
  }
  if ("reason" in batch) shown.reason = batch.reason;
  if ("outcome" in batch) shown.override = batch.outcome;
  if ("impression" in batch) {
    Object.assign(shown, { impression: batch.impression ?? visit.impression, impression_written: batch.impression !== null });
  }
  return shown;
}

/** Whether the keywords have changed since the server read them into `understood`. */
export const isUnread = ({ keywords, read = keywords }) => JSON.stringify(read) !== JSON.stringify(keywords);

/** What was suggested for the old keywords may be just what the new ones deny. */
function withKeywords(site, keywords) {
  const edited = { ...site, keywords, read: site.read ?? site.keywords };
  return isUnread(edited) ? { ...edited, suggested_findings: [], suggested_keywords: [] } : edited;
}

function editedSite(site, { grades = {}, findings = {}, keywords = site.keywords, normal = site.normal, gradable, text }) {
  const ticks = (older) => Object.fromEntries(Object.entries({ ...older, ...findings }).filter(([, status]) => status));
  const chosen = Object.entries(grades).map(([key, grade]) => [key, { grade, by: "doctor" }]);
  const edited = { ...withKeywords(site, keywords), normal, findings: ticks(site.findings), ticked: ticks(site.ticked) };
  edited.grades = { ...site.grades, ...Object.fromEntries(chosen) };
  if (gradable !== undefined) Object.assign(edited, { gradable: gradable ?? true, marked_gradable: gradable });
  if (!edited.gradable) edited.grades = withoutGrades(site);
  if (text !== undefined) Object.assign(edited, { written: text !== null, text: text ?? site.draft ?? "" });
  return edited;
}

const withoutGrades = ({ grades }) => Object.fromEntries(Object.keys(grades).map((key) => [key, { grade: null, by: null }]));

const emptied = (site) => ({
  ...site, images: [], gradable: true, marked_gradable: null, in_doubt: false, refer: null, grades: withoutGrades(site),
  prediction: { grades: {} }, findings: {}, ticked: {}, keywords: [], read: [], understood: [],
  suggested_findings: [], suggested_keywords: [], text: "", written: false, draft: null, sentences: [], warnings: [],
});

/** An eye's notes follow its last image, and an organ's stay. */
function moved(visit, { id, site: oldName }, name) {
  const { eyes, organs } = visit.protocol;
  const from = visit.sites.find((site) => site.name === oldName);
  const takesNotes = from.images.length === 1 && !(from.name in organs);
  const known = visit.sites.find((site) => site.name === name);
  const title = known?.title ?? eyes[name] ?? `Image ${visit.images.length}`;
  const said = known && takesNotes ? joinedWords(known, from) : known ?? (takesNotes ? from : emptied(from));
  const to = { ...said, name, title, images: [...(known?.images ?? []), id].sort((a, b) => a - b), worst_image: known?.worst_image ?? id };
  const left = from.images.filter((other) => other !== id);
  const staying = takesNotes ? [] : [{ ...from, images: left, worst_image: left[0] ?? null }];
  const order = [...Object.keys(eyes), ...Object.keys(organs)];
  const place = (site) => (order.includes(site.name) ? order.indexOf(site.name) : order.length);
  const sites = [...visit.sites.filter((site) => site !== from && site !== known), ...staying, to];
  return withSites(visit, sites.sort((a, b) => place(a) - place(b)));
}

function joinedWords(site, other) {
  const texts = [site, other].filter(({ written }) => written).map(({ text }) => text);
  const keywords = [...new Set([...site.keywords, ...other.keywords])];
  return { ...withKeywords(site, keywords), written: texts.length > 0, text: texts.length ? joinedText(texts) : site.text };
}

const joinedText = (texts) => [...new Set(texts.map((text) => text.trim()).filter(Boolean))].join("\n");

/** The visit with these sites, and its images named after them and in their order. */
export function withSites(visit, sites) {
  const images = sites.flatMap(({ name, title, images: ids }) => ids.map((id, place) => ({
    ...visit.images.find((image) => image.id === id), site: name, label: ids.length > 1 ? `${title}, image ${place + 1}` : title,
  })));
  return { ...visit, sites, images };
}

/** The site that now has the pictures that a batch speaks of, if they are still in the visit. */
export function siteMeant(visit, batch, name) {
  const holders = visit.sites.filter(({ images }) => images.some((id) => batch.anchors[name].includes(id)));
  const namesake = (sites) => sites.find((site) => site.name === name);
  return name in visit.protocol.organs ? namesake(visit.sites) : namesake(holders) ?? holders[0];
}

/** The batch for a visit that someone else has changed. What it says of images that left is dropped. */
export function retargeted(visit, batch) {
  const images = Object.entries(batch.images).filter(([id]) => visit.images.some((image) => image.id === Number(id)));
  const moved = { ...batch, ...nothing(), images: Object.fromEntries(images) };
  for (const [name, changes] of Object.entries(batch.sites)) {
    const site = siteMeant(visit, batch, name);
    if (!site) continue;
    const other = moved.sites[site.name] ?? {};
    const both = (moved.sites[site.name] = mergedSite(other, changes));
    if (other.text) both.text = joinedText([other.text, changes.text ?? ""]);
    if (other.keywords && changes.keywords) both.keywords = [...other.keywords, ...changes.keywords];
    moved.anchors[site.name] = site.images;
  }
  return moved;
}

/** Whether the batch would change nothing that the doctor has said. */
export function holds(visit, batch) {
  const said = ({ sites, images, reason, override, impression, impression_written: isWritten }) => JSON.stringify([
    sites.map((site) => [site.name, site.grades, site.marked_gradable, site.normal, site.ticked, site.keywords, site.written && site.text]),
    images.map(({ id, eye, organ, printed }) => [id, eye, organ, printed]).sort(),
    reason, override && [override.action, override.within_days, override.reason], isWritten && impression,
  ]);
  const isWhole = Object.keys(batch.sites).every((name) => siteMeant(visit, batch, name));
  return isWhole && said(applied(visit, retargeted(visit, batch))) === said(visit);
}

// A signed visit is drawn from its report alone, whatever protocol or model has come since.

import { withSites } from "./changes.js";

export function asSigned(visit) {
  const report = visit.reports.at(-1);
  const ids = new Map(visit.images.map(({ image, id }) => [image, id]));
  const printed = report.sites.flatMap((site) => site.printed);
  const images = visit.images.map((image) => ({ ...image, printed: printed.includes(image.image) }));
  const scales = [report.scale, ...report.other_scales].filter(Boolean).map((scale) => ({ ...scale, healthy: [] }));
  // A report that was signed image by image may have several parts of one name.
  const sites = report.sites.map((site, place) => ({
    ...site,
    name: `${place} ${site.name}`,
    images: site.images.map((image) => ids.get(image)),
    worst_image: ids.get(site.printed[0] ?? site.images[0]) ?? null,
    grades: Object.fromEntries(Object.entries(site.grades).map(([key, grade]) => [key, { grade, by: "doctor" }])),
    marked_gradable: site.gradable, prediction: { grades: {} }, ticked: site.findings, known_findings: [],
    understood: [], suggested_findings: [], suggested_keywords: [], sentences: [], warnings: [], written: true,
  }));
  return withSites({ ...visit, images, protocol: { ...visit.protocol, scales } }, sites);
}

// What reports and letters share. Users' text arrives as strings in data.json, never as markup.
#let data = json("data.json")
#let ink = rgb("1c2733")
#let quiet = rgb("5b6875")
#let accent = rgb("17527a")
#let alarm = rgb("9a3412")
#let rule = 0.5pt + rgb("c9d1d9")

// A paragraph runs from right to left if its first letter does.
#let starts-right-to-left = regex("^\\P{L}*[\\p{Arabic}\\p{Hebrew}]")
#let direction(line) = if line.contains(starts-right-to-left) { rtl } else { ltr }
// A very long word would otherwise run out of its column.
#let wrapping(longest, body) = {
  let long = regex("[\\p{Latin}\\p{Greek}\\p{Cyrillic}!-~]{" + str(longest + 1) + ",}")
  show long: word => word.text.clusters().map(box).join(sym.zws)
  body
}
#let shortened(value) = {
  let letters = value.clusters()
  if letters.len() > 40 { letters.slice(0, 39).join() + "…" } else { value }
}
#let label(name) = text(size: 7.5pt, fill: quiet, tracking: 0.04em, upper(name))
#let detail(name, value) = {
  block(below: 5pt, sticky: true, label(name))
  block(above: 5pt, value)
}
#let details(pairs) = block(fill: rgb("f2f5f8"), inset: 3.5mm, radius: 1.5mm, width: 100%, grid(
  columns: (1.3fr, 1fr, 1.05fr, 1.05fr),
  column-gutter: 3mm,
  row-gutter: 3.5mm,
  ..pairs.map(((name, value)) => detail(name, wrapping(16, text(size: 10pt, weight: "medium", value)))),
))
#let signature(signer, time) = {
  detail("Signed electronically by", text(size: 11.5pt, weight: "semibold", signer))
  block(above: 6pt, text(size: 10pt, time))
}
#let footer(pieces, pages) = {
  set text(size: 7.5pt, fill: quiet)
  line(length: 100%, stroke: rule)
  grid(columns: (1fr, auto), column-gutter: 8mm, pieces.map(shortened).map(box).join("  ·  "), pages)
}

#let letterhead = if data.clinic != "" or data.address != "" or data.logo {
  grid(
    columns: if data.logo { (auto, 1fr, 1fr) } else { (1fr, 1fr) },
    column-gutter: 5mm,
    align: horizon,
    ..if data.logo { (context {
      let logo = image("logo.svg", height: 14mm)
      if measure(logo).width > 56mm { image("logo.svg", width: 56mm) } else { logo }
    },) },
    wrapping(20, text(size: 15pt, weight: "semibold", fill: accent, data.clinic)),
    align(right, text(size: 8.5pt, fill: quiet, data.address)),
  )
  block(above: 3mm, below: 5mm, line(length: 100%, stroke: 1.2pt + accent))
}

#let stationery(body) = {
  set text(font: data.fonts, size: 10pt, fill: ink, hyphenate: false, ligatures: false)
  set par(leading: 0.62em)
  set page(paper: data.paper, margin: (x: 20mm, top: 16mm, bottom: 20mm))
  // From one font, or an empty box would be half the size of a ticked one.
  show regex("[☐☑☒]"): set text(font: "DejaVu Sans Mono", size: 1.4em)
  wrapping(31, body)
}

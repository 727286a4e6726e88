// The layout of a signed report. Users' text arrives as strings in report.json, never as markup.
#let data = json("report.json")
#let ink = rgb("1c2733")
#let quiet = rgb("5b6875")
#let accent = rgb("17527a")
#let alarm = rgb("9a3412")
#let rule = 0.5pt + rgb("c9d1d9")

// A paragraph runs from right to left if its first letter does.
#let starts-right-to-left = regex("^\\P{L}*[\\p{Arabic}\\p{Hebrew}]")
// A very long word would otherwise run out of its column.
#let wrapping(longest, body) = {
  let long = regex("[\\p{Latin}\\p{Greek}\\p{Cyrillic}!-~]{" + str(longest + 1) + ",}")
  show long: word => word.text.clusters().map(box).join(sym.zws)
  body
}
#show: wrapping.with(31)
#let shortened(value) = {
  let letters = value.clusters()
  if letters.len() > 40 { letters.slice(0, 39).join() + "…" } else { value }
}
#let prose(value) = for line in value.split("\n").filter(line => line.trim() != "") {
  let direction = if line.contains(starts-right-to-left) { rtl } else { ltr }
  block(width: 100%, spacing: 0.9em, text(dir: direction, line))
}
#let label(name) = text(size: 7.5pt, fill: quiet, tracking: 0.04em, upper(name))
#let detail(name, value) = {
  block(below: 5pt, sticky: true, label(name))
  block(above: 5pt, value)
}

#set document(title: if data.superseded != none { "Superseded: " } + data.title)
#set text(font: data.fonts, size: 10pt, fill: ink, hyphenate: false, ligatures: false)
#set par(leading: 0.62em)
#set page(
  paper: data.paper,
  margin: (x: 20mm, top: 18mm, bottom: 24mm),
  header: if data.superseded != none {
    block(width: 100%, inset: 2mm, fill: alarm, text(size: 9pt, weight: "bold", fill: white, data.superseded))
  },
  foreground: if data.superseded != none {
    rotate(-40deg, text(size: 72pt, weight: "bold", fill: alarm.transparentize(85%))[SUPERSEDED])
  },
  footer: context {
    set text(size: 7.5pt, fill: quiet)
    line(length: 100%, stroke: rule)
    grid(
      columns: (1fr, auto),
      column-gutter: 8mm,
      data.footer.map(shortened).map(box).join("  ·  "),
      [Page #counter(page).display("1 of 1", both: true)],
    )
  },
)
#show heading: set text(size: 11.5pt, weight: "semibold", fill: accent)
#show heading: set block(below: 4mm)

#if data.clinic != "" or data.address != "" or data.logo {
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
  line(length: 100%, stroke: 1.2pt + accent)
  v(2mm)
}

#text(size: 17pt, weight: "semibold", data.title)

#if data.replaces != none { text(fill: alarm, data.replaces) }

#block(fill: rgb("f2f5f8"), inset: 4mm, radius: 1.5mm, width: 100%, grid(
  columns: (1.4fr, 1fr, 1fr),
  column-gutter: 5mm,
  row-gutter: 4.5mm,
  ..data.details.map(((name, value)) => detail(name, wrapping(20, text(weight: "medium", value)))),
))

#for part in data.parts {
  let body = grid(
    columns: (62mm, 1fr),
    column-gutter: 7mm,
    context {
      let wide = image(part.picture, width: 62mm)
      if measure(wide).height > 62mm { image(part.picture, height: 62mm) } else { wide }
    },
    {
      heading(part.heading)
      if part.grade != none {
        block(below: 4.5mm, detail(data.grade_label, text(size: 12pt, weight: "semibold", part.grade)))
      }
      if part.text != "" {
        block(below: 6pt, sticky: true, label("Findings"))
        prose(part.text)
      } else if part.grade == none {
        text(fill: quiet)[No finding or grade was recorded for this image.]
      }
    },
  )
  // Kept on one page where it fits. A taller block must break, or its end would be lost.
  block(above: 7mm, layout(size => block(
    breakable: measure(body, width: size.width).height > 0.6 * size.height,
    body,
  )))
}

#if data.history.len() > 1 {
  v(4mm)
  heading[Amendments]
  table(
    columns: (auto, auto, 35mm, 1fr),
    stroke: (x: none, y: rule),
    inset: (left: 0pt, right: 5mm, y: 2mm),
    table.header(..("Version", "Signed", "By", "Reason").map(label)),
    ..data.history.flatten().map(cell => wrapping(18, text(size: 9pt, cell))),
  )
}

#block(above: 8mm, breakable: false, {
  detail("Signed electronically by", text(size: 11.5pt, weight: "semibold", data.signer))
  block(above: 6pt, data.signed_at)
  block(above: 6mm, text(size: 8pt, fill: quiet, data.software))
})

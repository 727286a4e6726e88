// The layout of letters. Each begins on a sheet of its own, whether or not both sides are printed.
#import "stationery.typ": *

#set document(title: data.title)
#show: stationery
#set text(size: 12pt)

#let words(runs) = text(
  dir: direction(runs.map(run => run.text).join()),
  runs.map(run => text(weight: if run.strong { "bold" } else { "regular" }, run.text)).join(),
)

#for (at, letter) in data.letters.enumerate() {
  if at > 0 { pagebreak(to: "odd", weak: true) }
  page(footer: footer(letter.footer, letter.reader), {
    letterhead
    align(right, letter.date)
    details(letter.details)
    block(above: 8mm, below: 6mm, text(size: 15pt, weight: "semibold", letter.title))
    if letter.replaces != "" { block(below: 6mm, text(weight: "semibold", fill: alarm, letter.replaces)) }
    for paragraph in letter.paragraphs {
      block(spacing: 1.4em, for line in paragraph { block(width: 100%, spacing: 0.75em, words(line)) })
    }
    block(above: 10mm, breakable: false, signature(letter.signer, letter.signed_at))
  })
}

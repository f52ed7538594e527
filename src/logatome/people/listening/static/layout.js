// Laying out a closed set so that every button is in view. Rows below the edge of the screen would bias the answers.

/** From the most to the least comfortable: the size of the letters, and the least side of a button in pixels. */
const SIZES = [
  { font: "1.25rem", side: 44 },
  { font: "1.05rem", side: 40 },
  { font: "0.85rem", side: 32 },
];

/** Give the buttons of `grid` the best layout in which all of them and their labels fit. Gives false if there is none. */
export function fit(grid) {
  for (const wrap of ["nowrap", "normal"]) {
    for (const { font, side } of SIZES) {
      for (const columns of columnCounts(grid.children.length)) {
        const layout = { wrap, font, side: `${side}px`, columns };
        for (const [name, value] of Object.entries(layout)) grid.style.setProperty(`--${name}`, value);
        if (holdsLastRow(grid) && [...grid.children].every((button) => showsLabel(button, side))) return true;
      }
    }
  }
  return false;
}

function holdsLastRow(grid) {
  return grid.lastChild.getBoundingClientRect().bottom <= grid.getBoundingClientRect().bottom + 0.5;
}

function showsLabel({ offsetWidth, clientHeight, firstChild: label }, side) {
  return offsetWidth >= side && label.scrollWidth <= label.clientWidth && label.offsetHeight <= clientHeight;
}

/** The numbers of columns that fill their rows as evenly as can be, those nearest to the usual one first. */
function columnCounts(count) {
  const usual = usualColumns(count);
  const even = Array.from({ length: count }, (_, rows) => Math.ceil(count / (rows + 1)));
  return [...new Set([usual, ...even])].sort((a, b) => Math.abs(a - usual) - Math.abs(b - usual));
}

/** A grid a little wider than high, with a full last row where that can be had. */
function usualColumns(count) {
  const square = Math.ceil(Math.sqrt(count));
  if (count <= 6) return count;
  return count % square && count % (square + 1) === 0 ? square + 1 : square;
}

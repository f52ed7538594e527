// A confusion matrix is one stop of the Tab key, with arrow keys inside. A cell lists its trials.

const trialLists = carried("trial-lists");
const dialog = document.getElementById("trials");
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const soundsIn = (listed) => listed.filter(([sound]) => sound !== null).length;

function about(cell) {
  const table = cell.closest("table");
  const row = cell.parentElement;
  const key = `${table.dataset.trials} ${row.sectionRowIndex} ${cell.cellIndex - 1}`;
  return {
    listener: table.caption.querySelector("strong").textContent,
    spoken: row.cells[0].textContent,
    response: table.tHead.rows[0].cells[cell.cellIndex].textContent,
    listed: trialLists[key] ?? [],
  };
}

function describe(cell) {
  const { spoken, response, listed } = about(cell);
  const answer = response === "*" ? "rejected" : `answered ${response}`;
  const share = cell.textContent ? `${cell.textContent} %` : "never";
  const heard = soundsIn(listed) ? "with sound" : sounds.length && listed.length ? "no sound" : "";
  const details = [share, cell.dataset.counts, heard].filter(Boolean).join(", ");
  cell.ariaLabel = cell.title = `Spoken ${spoken}, ${answer}: ${details}`;
  cell.classList.toggle("listed", listed.length > 0);
  cell.classList.toggle("sound", soundsIn(listed) > 0);
}

function playButton(sound, file) {
  const button = document.createElement("button");
  button.textContent = "Play";
  button.dataset.sound = sound;
  button.ariaLabel = `Play ${file}`;
  return button;
}

function showTrials(cell) {
  const { listener, spoken, response, listed } = about(cell);
  dialog.querySelector("h3").textContent = `${listener}: ${spoken} → ${response}`;
  const body = dialog.querySelector("tbody");
  body.replaceChildren();
  let count = 0;
  const audibleFirst = listed.toSorted((a, b) => (a[0] === null) - (b[0] === null));
  for (const [sound, file, word, answer, trials, listeners] of audibleFirst) {
    const line = body.insertRow();
    const first = sound === null ? "–" : playButton(sound, file);
    for (const content of [first, file, word, answer, trials, listeners]) {
      line.insertCell().append(content ?? "–");
    }
    line.cells[4].className = "n";
    count += trials;
  }
  const listing = `${plural(count, "trial")}, with ${plural(soundsIn(listed), "sound")}`;
  dialog.querySelector("p").textContent = `${cell.dataset.counts}. Listed here: ${listing}.`;
  dialog.showModal();
  for (const box of [dialog, dialog.querySelector(".scroll")]) box.scrollTo(0, 0);
}

function moveTo(cell) {
  cell.closest("table").querySelector("td[tabindex]").removeAttribute("tabindex");
  cell.tabIndex = 0;
  describe(cell);
  cell.focus({ preventScroll: true });
  cell.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function onKey(event) {
  const cell = event.target;
  const { rows } = cell.closest("tbody");
  const [row, column] = [cell.parentElement.sectionRowIndex, cell.cellIndex];
  const [lastRow, lastColumn] = [rows.length - 1, rows[0].cells.length - 1];
  const to = {
    ArrowUp: [row - 1, column],
    ArrowDown: [row + 1, column],
    ArrowLeft: [row, column - 1],
    ArrowRight: [row, column + 1],
    PageUp: [row - 10, column],
    PageDown: [row + 10, column],
    Home: [event.ctrlKey ? 0 : row, 1],
    End: [event.ctrlKey ? lastRow : row, lastColumn],
  }[event.key];
  const opens = ["Enter", " "].includes(event.key);
  if (event.altKey || event.metaKey || !(to || opens)) return;
  event.preventDefault();
  const within = (low, value, high) => Math.max(low, Math.min(value, high));
  if (to) moveTo(rows[within(0, to[0], lastRow)].cells[within(1, to[1], lastColumn)]);
  else if (cell.matches(".listed")) showTrials(cell);
}

for (const body of document.querySelectorAll(".matrix tbody")) {
  const first = body.querySelector("td");
  first.tabIndex = 0;
  describe(first);
  for (const cell of body.querySelectorAll("td:not(:empty)")) {
    describe(cell);
    cell.dataset.short = Number(cell.textContent) >= 1 ? Math.round(cell.textContent) : "<1";
  }
  body.addEventListener("keydown", onKey);
  body.addEventListener("click", ({ target }) => {
    if (target.matches("td")) moveTo(target);
    if (target.matches(".listed")) showTrials(target);
  });
}
dialog.addEventListener("close", () => player.pause());

const carried = (id) => JSON.parse(document.getElementById(id).textContent);
const sounds = carried("sounds");
const trialLists = carried("trial-lists");
const dialog = document.getElementById("trials");
const player = document.body.appendChild(new Audio());
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function unmark() {
  document.querySelector(".playing")?.classList.remove("playing");
}

function play(button) {
  unmark();
  button.classList.add("playing");
  player.src = `data:audio/flac;base64,${sounds[button.dataset.sound]}`;
  player.play().catch((error) => {
    if (error.name !== "AbortError") button.textContent = "Cannot play";
  });
}

function playButton(sound, file) {
  const button = document.createElement("button");
  button.textContent = "Play";
  button.dataset.sound = sound;
  button.ariaLabel = `Play ${file}`;
  return button;
}

function showTrials(cell) {
  const table = cell.closest("table");
  const row = cell.parentElement;
  const key = `${table.dataset.trials} ${row.sectionRowIndex} ${cell.cellIndex - 1}`;
  const listed = trialLists[key] ?? [];
  const listener = table.caption.querySelector("strong").textContent;
  const response = table.tHead.rows[0].cells[cell.cellIndex].textContent;
  dialog.querySelector("h3").textContent = `${listener}: ${row.cells[0].textContent} → ${response}`;

  const body = dialog.querySelector("tbody");
  body.replaceChildren();
  let count = 0;
  for (const [sound, file, word, answer, trials, listeners] of listed) {
    const line = body.insertRow();
    const first = sound === null ? "–" : playButton(sound, file);
    for (const content of [first, file, word, answer, trials, listeners]) {
      line.insertCell().append(content ?? "–");
    }
    line.cells[4].className = "n";
    count += trials;
  }
  const playable = listed.filter(([sound]) => sound !== null).length;
  dialog.querySelector("p").textContent =
    `${cell.title}. Listed here: ${plural(count, "trial")}, with ${plural(playable, "sound")}.`;
  dialog.showModal();
}

for (const cell of document.querySelectorAll("[data-trials] td[title]")) {
  cell.tabIndex = 0;
  cell.role = "button";
}
player.addEventListener("ended", unmark);
dialog.addEventListener("close", () => player.pause());

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-sound]")) play(target);
  else if (target.matches("td[role=button]")) showTrials(target);
});
document.addEventListener("keydown", (event) => {
  if (event.target.matches("td[role=button]") && ["Enter", " "].includes(event.key)) {
    event.preventDefault();
    showTrials(event.target);
  }
});
document.addEventListener("change", ({ target }) => {
  const views = target.closest(".choice").querySelectorAll(":scope > div");
  views.forEach((view, index) => (view.hidden = index !== target.selectedIndex));
});

const reading = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      document.querySelector(`nav [href="#${target.id}"]`).ariaCurrent = isIntersecting || null;
    }
  },
  { rootMargin: "-20% 0px -79% 0px" },
);
document.querySelectorAll("section").forEach((section) => reading.observe(section));

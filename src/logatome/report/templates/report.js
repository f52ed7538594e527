// The page's controls. matrices.js follows this file in one script, and uses its functions.

const carried = (id) => JSON.parse(document.getElementById(id).textContent);
const sounds = carried("sounds");
const player = document.body.appendChild(new Audio());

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

// Saves the page's own copy of a file, since the page may have been sent on without its folders.
async function save(path) {
  const packed = Uint8Array.from(atob(carried("files")[path]), (byte) => byte.charCodeAt(0));
  const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const content = await new Response(unpacked).arrayBuffer();
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.download = path.split("/").pop();
  link.click();
}

player.addEventListener("ended", unmark);
player.addEventListener("pause", () => player.paused && unmark());
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-sound]")) play(target);
  else if (target.matches("[data-file]")) save(target.dataset.file);
});
document.addEventListener("change", ({ target }) => {
  const views = target.closest(".choice")?.querySelectorAll(":scope > div");
  views?.forEach((view, index) => (view.hidden = index !== target.selectedIndex));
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

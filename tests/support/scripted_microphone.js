// A microphone that a test feeds as fast as the page can listen. It stands in for Chromium's
// MediaStreamTrackProcessor, so everything of ours, from the frames to the server, is the real thing.

window.setInterval = () => {}; // the page would take a wait between two feeds for a lost microphone

window.MediaStreamTrackProcessor = class {
  readable = { pipeTo: async (sink) => (window.microphoneSink = sink.getWriter()) };
};

let reply = null; // that of the request under way
const realFetch = fetch;
window.fetch = (...request) => {
  reply = realFetch(...request).then(async (response) => {
    const body = await response.json().catch(() => null);
    reply = null;
    return { ok: response.ok, status: response.status, json: async () => body };
  });
  return reply;
};

/** Let the page do all that it can do without the server. */
async function settle() {
  for (let step = 0; step < 30; step++) await null;
}

window.seen = () => ({
  title: document.querySelector("h1").textContent,
  phase: document.querySelector(".card")?.dataset.phase,
  label: document.querySelector(".word")?.textContent,
});

/**
 * Feed 16-bit samples in blocks of 10 ms, until a prompt appears or the prompts end. A request lasts
 * `request_s` on the clock of the samples. Gives how many were fed, and whether a prompt appeared.
 */
window.feed = async ([base64, sampleRate, request_s]) => {
  const pcm = new Int16Array(Uint8Array.from(atob(base64), (byte) => byte.charCodeAt()).buffer);
  const block = Math.round(sampleRate / 100);
  let [fed, before] = [0, seen().phase];
  while (fed < pcm.length) {
    const samples = Float32Array.from(pcm.subarray(fed, fed + block), (sample) => sample / 32768);
    fed += samples.length;
    const copyTo = (target) => target.set(samples);
    await microphoneSink.write({ sampleRate, numberOfChannels: 1, numberOfFrames: samples.length, copyTo, close() {} });
    await settle();
    if (reply && (reply.waited_s = (reply.waited_s ?? 0) + 0.01) >= request_s) await reply.then(settle);
    const { phase } = seen();
    if (phase === "ready" && before !== "ready") return { fed, appeared: true };
    if (before && !phase) break;
    before = phase;
  }
  await reply?.then(settle);
  return { fed, appeared: false };
};

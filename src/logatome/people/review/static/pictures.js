// A recording's waveform and spectrogram, with a cursor that follows the sound.

import { el } from "./page.js";

const WAVE_HEIGHT = 200;

export const bytes = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

/** Dark on the scale of the file, so that its level shows; pale behind that, enlarged to fill. */
function waveform({ lows, highs }, peak) {
  const canvas = el("canvas", { width: lows.length, height: WAVE_HEIGHT, role: "img", "aria-label": "Waveform" });
  const pen = canvas.getContext("2d");
  for (const [colour, limit] of [["#a9c4e0", peak || 1], ["#0b5fa5", 1]]) {
    const scale = WAVE_HEIGHT / 2 / limit;
    pen.fillStyle = colour;
    for (let x = 0; x < lows.length; x++) {
      // Each column reaches to the next, or a short recording would fall apart into dots.
      const [high, low] = [Math.max(highs[x], lows[x + 1] ?? -1), Math.min(lows[x], highs[x + 1] ?? 1)];
      pen.fillRect(x, WAVE_HEIGHT / 2 - high * scale - 0.5, 1, (high - low) * scale + 1);
    }
  }
  return canvas;
}

function spectrogram({ lows: { length: width }, greys }) {
  const values = bytes(greys);
  const image = new ImageData(width, values.length / width);
  values.forEach((grey, n) => image.data.set([grey, grey, grey, 255], 4 * n));
  const canvas = el("canvas", { width, height: image.height, role: "img", "aria-label": "Spectrogram" });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

export function pictures(recording, audio, onclick) {
  const { lows, highs, seconds, top_hz } = recording;
  const peak = Math.max(...highs, -Math.min(...lows));
  const level = peak ? `peak ${(20 * Math.log10(peak)).toFixed(0).replace("-", "−")} dB` : "digital silence";
  const cursor = el("i");
  const follow = () => {
    cursor.hidden = audio.paused;
    cursor.style.left = `${(100 * audio.currentTime) / seconds}%`;
    if (cursor.isConnected) requestAnimationFrame(follow);
  };
  requestAnimationFrame(follow);
  return el(
    "figure",
    {},
    el("div", { class: "plots", onclick }, waveform(recording, peak), spectrogram(recording), cursor),
    el("figcaption", { class: "faint" }, `${seconds.toFixed(2)} s, ${level}, 0 to ${+(top_hz / 1000).toFixed(1)} kHz. The pale waveform is enlarged.`),
  );
}

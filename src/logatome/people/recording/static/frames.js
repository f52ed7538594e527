// The microphone's stream as frames of 20 ms, each with its levels and its periodicity, and
// the room's background against which they are judged. Nothing here knows a page or a clock.

export const FRAME_S = 0.02;

const FLOOR_DB = -110; // stands for digital silence
const BANDS = ["level_db", "low_db", "high_db"];
const QUIETEST_SHARE = 0.15;
const AUDIBLE_DB = 10;
const PITCH_RATE_HZ = 8000;
const PITCH_HZ = [60, 500];

/** The number of frames in so many seconds. */
export const frameCount = (seconds) => Math.round(seconds / FRAME_S);

/** The highest value of one measure, such as "level_db", among these frames or sounds. */
export const highest = (items, measure) => Math.max(...items.map((item) => item[measure]));

/** A second-order Butterworth filter, "low" or "high" pass, for one block of samples after another. */
function filter(pass, corner_hz, rate_hz) {
  const k = Math.tan((Math.PI * corner_hz) / rate_hz);
  const scale = 1 / (1 + Math.SQRT2 * k + k * k);
  const [b0, b1] = pass === "low" ? [k * k * scale, 2 * k * k * scale] : [scale, -2 * scale];
  const [a1, a2] = [2 * (k * k - 1) * scale, (1 - Math.SQRT2 * k + k * k) * scale];
  const state = new Float64Array(2);
  return (samples) => {
    const filtered = new Float32Array(samples.length);
    for (let n = 0; n < samples.length; n++) {
      const out = b0 * samples[n] + state[0];
      state[0] = b1 * samples[n] - a1 * out + state[1];
      state[1] = b0 * samples[n] - a2 * out;
      filtered[n] = out;
    }
    return filtered;
  };
}

function levelOf(samples) {
  let energy = 0;
  for (let n = 0; n < samples.length; n++) energy += samples[n] ** 2;
  return Math.max(10 * Math.log10(energy / samples.length), FLOOR_DB);
}

/** The highest normalised correlation of the last of two frames with the signal one pitch period earlier. */
function bestCorrelation(signal, rate_hz) {
  let best = 0;
  for (let lag = Math.floor(rate_hz / PITCH_HZ[1]); lag <= rate_hz / PITCH_HZ[0]; lag++) {
    let product = 0, early = 0, late = 0;
    for (let n = Math.max(signal.length >> 1, lag); n < signal.length; n++) {
      product += signal[n] * signal[n - lag];
      early += signal[n - lag] ** 2;
      late += signal[n] ** 2;
    }
    best = Math.max(best, product / Math.sqrt(early * late) || 0);
  }
  return best;
}

/**
 * Make a function that takes blocks of samples of any length, and gives the frames that they complete.
 *
 * A frame has its untouched `samples`, their `peak_db`, and three levels in dB below full scale:
 * `level_db` above 150 Hz, `low_db` up to 1 kHz, where vowels are, and `high_db` above 2 kHz, where
 * weak consonants are. Its `periodicity` is about 0.35 for noise and 0.9 for a clear voice. It is
 * the mean of that of the waveform and that of its envelope, which still pulses in a creaky voice.
 */
export function framer(rate_hz) {
  const step = Math.round(rate_hz / PITCH_RATE_HZ);
  const [noRumble, high] = [150, 2000].map((corner_hz) => filter("high", corner_hz, rate_hz));
  const [low, noAliases] = [1000, 3000].map((corner_hz) => filter("low", corner_hz, rate_hz));
  const [formants, pulses] = [500, 50].map((corner_hz) => filter("high", corner_hz, rate_hz / step));
  const smooth = filter("low", 400, rate_hz / step);
  const waiting = new Float32Array(Math.round(FRAME_S * rate_hz));
  let [filled, counted] = [0, 0];
  let latest = [[], []];

  function measure(samples) {
    const whole = noRumble(samples);
    const waveform = noAliases(whole).filter(() => counted++ % step === 0);
    const [before, signals] = [latest, [waveform, pulses(smooth(formants(waveform).map(Math.abs)))]];
    latest = signals;
    const correlation = (n) => bestCorrelation(Float32Array.of(...before[n], ...signals[n]), rate_hz / step);
    let periodicity;
    return {
      samples,
      peak_db: 20 * Math.log10(samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), 0)),
      level_db: levelOf(whole),
      low_db: levelOf(low(whole)),
      high_db: levelOf(high(samples)),
      get periodicity() {
        return (periodicity ??= (correlation(0) + correlation(1)) / 2); // only loud frames are ever asked
      },
    };
  }

  return (samples) => {
    const frames = [];
    for (let n = 0; n < samples.length; n++) {
      waiting[filled++] = samples[n];
      if (filled < waiting.length) continue;
      frames.push(measure(waiting.slice()));
      filled = 0;
    }
    return frames;
  };
}

/**
 * Make a test of whether a frame stands out from the room in any of the `bands`. Its background is
 * taken from the quietest of these `frames`, without the zeros that a device gives while it starts.
 */
export function aboveRoom(frames, bands = BANDS) {
  const live = frames.slice(Math.max(frames.findIndex(({ level_db }) => level_db > FLOOR_DB), 0));
  const room = bands.map((band) => Float32Array.from(live, (frame) => frame[band]).sort()[Math.floor(QUIETEST_SHARE * live.length)]);
  return (frame) => bands.some((band, n) => frame[band] > room[n] + AUDIBLE_DB);
}

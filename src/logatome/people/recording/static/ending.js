// When a take of free length is over.

const SHORTEST_S = 1.5; // time to draw breath
const PATIENCE_S = 4;
const SPEECH_S = 0.08;
const SPEECH_DB = -45;
const ABOVE_BACKGROUND_DB = 10;
const BELOW_PEAK_DB = 35;

/** The level of the room: that of the quietest twentieth of the frames, digital silence aside. */
export function background(levels) {
  const sounding = levels.filter(Number.isFinite).sort((a, b) => a - b);
  return sounding[Math.floor(sounding.length / 20)] ?? -Infinity;
}

/**
 * Whether the talker has spoken and then been silent, or has not spoken for a long time.
 * `levels` are those of the take's frames from its pre-roll on, in dB below full scale.
 */
export function isOver(levels, background_db, frame_s, { pre_roll_s, silence_s }) {
  const peak_db = Math.max(...levels);
  const threshold_db = Math.max(background_db + ABOVE_BACKGROUND_DB, peak_db - BELOW_PEAK_DB);
  const sounds = (level) => level > threshold_db;
  const spoke = peak_db > SPEECH_DB && levels.filter(sounds).length * frame_s >= SPEECH_S;
  const silent_s = (levels.length - 1 - levels.findLastIndex(sounds)) * frame_s;
  return silent_s >= silence_s && levels.length * frame_s - pre_roll_s >= (spoke ? SHORTEST_S : PATIENCE_S);
}

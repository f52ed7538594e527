// Finding the prompted word in the microphone's stream, and cutting its take. These are pure
// functions of the frames of `frames.js`, so all time is counted on the sample clock. They tell a
// word from other sounds by its length, level and voice, and never by what was said.

import { aboveRoom, frameCount, highest } from "./frames.js";

/** How long a prompt is shown before the signal to speak. A word is welcome from its first moment. */
export const READING_S = 1;
/** How long the talker has been quiet when a prompt appears. */
const QUIET_S = 0.3;

// How long after the signal the page listens at least, having heard:
const AFTER_A_WORD_S = 0.8;
const AFTER_AN_ODD_WORD_S = 3;
const AFTER_NO_WORD_S = 4;

const LOUD_DB = 25; // a sound consists of the frames this near to the loudest one
const CLICK_S = 0.08; // a sound is a click if no more of it is loud
const VOICED = 0.48; // the least periodicity of a word with voice
const ROUGHER = 0.15; // how far below the talker's usual periodicity a word is still ordinary
const TOO_ROUGH = 0.33; // and how far below it a sound has no voice
const ALIKE_DB = 12; // two words of one talker are this near in level
const FAINT_DB = 20; // a sound so far below the talker's usual level is no word of theirs
const SHORT_WORD_S = 0.16;
const REACTION_S = 0.3; // few people read a word and begin to say it in less
const COUGH_S = 0.2;
const NOISY = 0.38; // the most periodicity of a cough
const HISS_DB = 6; // a frame whose high band is so much above its low band is a fricative

const EDGE_S = 0.2; // of the room's background, at each end of a take
const FRINGE_S = 1; // the most that weak sounds add to a word at each end
const END_MARGIN_S = 0.7;

/** The usual level and periodicity of a talker's words in one style: the medians of the last five. */
export class Usual {
  #words = [];

  /** `level_db` is that of the words with which the level was set, if any were heard. */
  constructor(level_db, hasVoice) {
    Object.assign(this, { level_db, periodicity: hasVoice ? 0.75 : 0 });
  }

  get hasVoice() {
    return this.periodicity > VOICED;
  }

  get isLearnt() {
    return this.#words.length > 0;
  }

  /** Learn from the `word` of an accepted take. One that the talker has `vouched` for replaces all others. */
  learn(word, vouched = false) {
    this.#words = vouched ? [word] : [...this.#words.slice(-4), word];
    for (const measure of ["level_db", "periodicity"]) {
      this[measure] = Float32Array.from(this.#words, (each) => each[measure]).sort()[this.#words.length >> 1];
    }
  }
}

/** The periodicity of several frames, in which each counts by the strength that it has as a vowel. */
function periodicityOf(frames) {
  const weighted = (value) => frames.reduce((sum, frame) => sum + 10 ** (frame.low_db / 10) * value(frame), 0);
  return weighted(({ periodicity }) => periodicity) / weighted(() => 1);
}

/**
 * The sounds from frame `first` on, which are parted by pauses of over `pause_s`.
 * Each has the frames `from` and `to`, `level_db`, `periodicity` and `isClick`.
 */
function soundsFrom(first, frames, isAudible, pause_s) {
  const least_db = highest(frames.slice(first), "level_db") - LOUD_DB;
  const groups = [];
  for (let n = first; n < frames.length; n++) {
    if (frames[n].level_db < least_db || !isAudible(frames[n])) continue;
    if (groups.length && n - groups.at(-1).at(-1) <= frameCount(pause_s)) groups.at(-1).push(n);
    else groups.push([n]);
  }
  return groups.map((places) => {
    const loud = places.map((n) => frames[n]);
    return {
      from: places[0],
      to: places.at(-1) + 1,
      level_db: highest(loud, "level_db"),
      periodicity: periodicityOf(loud),
      isClick: loud.length <= frameCount(CLICK_S),
    };
  });
}

/** The sounds that may be words: those with voice, unless this talker and style have none. */
function wordsAmong(sounds, usual) {
  const least = usual.hasVoice ? Math.max(VOICED, usual.periodicity - TOO_ROUGH) : -Infinity;
  return sounds.filter(({ isClick, periodicity }) => !isClick && periodicity > least);
}

/** What the talker has said from frame `first` on, as sounds. */
export function spokenFrom(first, frames, usual) {
  const words = wordsAmong(soundsFrom(first, frames, aboveRoom(frames), QUIET_S), usual);
  return words.filter(({ level_db }) => !(level_db < usual.level_db - FAINT_DB));
}

/** Whether the talker is quiet, so that a prompt may appear. */
export function isQuiet(frames, usual) {
  const isAudible = aboveRoom(frames);
  return frames.slice(-frameCount(QUIET_S)).every((frame) => !isAudible(frame) || frame.level_db < usual.level_db - LOUD_DB);
}

/**
 * Decide on a prompt that appeared at frame `shown`; `frames` also holds some seconds before that.
 *
 * Gives null while the page should go on listening. Then it gives the take, as the frames `from` and
 * `to`, and the `word` in it if there is one. `doubt` names why the prompt must be asked again, if it must,
 * and `doubtsLast` is true if the talker may still have been saying the prompt before.
 */
export function decide(frames, shown, prompt, usual) {
  const [signal, now] = [shown + frameCount(READING_S), frames.length];
  const isAudible = aboveRoom(frames);
  const sounds = soundsFrom(shown, frames, isAudible, prompt.pause_s);
  const again = (doubt) => ({ from: Math.max(shown - frameCount(QUIET_S), 0), to: now, doubt });
  if (sounds.at(-1)?.to - signal >= frameCount(AFTER_NO_WORD_S + prompt.longest_s)) return again("endless");
  if (now - sounds.at(-1)?.to < frameCount(prompt.silence_s)) return null;

  const likely = wordsAmong(sounds, usual);
  const heard = likely.length ? likely : sounds.filter(({ isClick }) => !isClick);
  const least_db = Math.min(highest(heard, "level_db"), usual.level_db ?? 0) - ALIKE_DB;
  const parts = heard.filter(({ level_db }) => level_db > least_db);
  const word = parts.length > 0 && {
    from: parts[0].from,
    to: parts.at(-1).to,
    level_db: highest(parts, "level_db"),
    periodicity: highest(parts, "periodicity"),
  };
  const wait_s = !likely.length ? AFTER_NO_WORD_S : isOrdinary(word, shown, usual) ? AFTER_A_WORD_S : AFTER_AN_ODD_WORD_S;
  if (now - signal < frameCount(wait_s)) return null;
  if (!word) return again("empty");

  const take = cut(word, frames, shown, isAudible, prompt);
  if (!take) return null;
  const doubt = Object.entries({
    early: word.from === shown && frames[shown - 1].level_db > word.level_db - LOUD_DB,
    noise: !likely.length || (usual.hasVoice && hasCough(take, frames)),
    faint: usual.isLearnt && word.level_db < usual.level_db - FAINT_DB,
    several: parts.length > 1,
  }).find(([, applies]) => applies)?.[0];
  return { ...take, word, doubt, doubtsLast: doubt === "early" || (doubt === "several" && word.from < signal) };
}

/** Whether a sound is so like the talker's other words that no better one need be waited for. */
function isOrdinary({ from, to, level_db, periodicity }, shown, usual) {
  return (
    periodicity > Math.max(usual.periodicity - ROUGHER, VOICED) &&
    Math.abs(level_db - usual.level_db) < ALIKE_DB &&
    to - from >= frameCount(SHORT_WORD_S) &&
    from - shown >= frameCount(REACTION_S)
  );
}

/** Whether a take holds a stretch of noise that is longer, and stronger in the vowels' band, than a consonant. */
function hasCough({ from, to }, frames) {
  const [take, length] = [frames.slice(from, to), frameCount(COUGH_S)];
  const [isAudible, least_db] = [aboveRoom(frames, ["low_db"]), highest(take, "low_db") - LOUD_DB];
  const isStrong = (frame) => isAudible(frame) && frame.low_db > Math.max(least_db, frame.high_db - HISS_DB);
  const stretches = take.slice(length).map((_, n) => take.slice(n, n + length));
  return stretches.some((stretch) => stretch.every(isStrong) && periodicityOf(stretch) < NOISY);
}

/**
 * The frames `from` and `to` of a word's take, or null if its end is still to come.
 *
 * However weak its first and last sounds are, a word lasts until only the room's background is left.
 * But it begins no earlier than its prompt, which was `shown` at that frame, or a breath would join it
 * to the word before. Beyond that the take has a margin, which stops short of another sound. After
 * the word that must be as strong as a vowel, since a weaker one may be the late release of a stop.
 */
function cut(word, frames, shown, isAudible, { pre_roll_s, seconds, silence_s }) {
  const vowel_db = highest(frames.slice(word.from, word.to), "low_db");
  const isLoud = (frame) => frame.level_db > word.level_db - LOUD_DB;
  const isVowelLike = (frame) => frame.low_db > vowel_db - ALIKE_DB;
  /** How many frames to keep beyond the word's frame `end`, in the `direction` -1 or 1. Weak sounds add at `most` so many. */
  const beyond = (end, direction, most, margin_s, isOtherSound) => {
    /** The frame that would be kept after so many, if it is there and audible. */
    const sound = (count) => [frames[end + direction * (count + 1)]].filter((frame) => frame && isAudible(frame));
    let [fringe, count] = [0, 0];
    for (; count - fringe < frameCount(EDGE_S) && count < most; count++) {
      if (sound(count).length) fringe = count + 1;
    }
    while (count < frameCount(margin_s) && !sound(count).some(isOtherSound)) count++;
    return count;
  };
  const mostAfter = frameCount(FRINGE_S);
  const mostBefore = Math.min(mostAfter, word.from - shown + frameCount(EDGE_S));
  const from = Math.max(word.from - beyond(word.from, -1, mostBefore, pre_roll_s, isLoud), 0);
  const end = word.to + beyond(word.to - 1, 1, mostAfter, seconds ? 0 : Math.min(END_MARGIN_S, silence_s), isVowelLike);
  const to = Math.max(end, seconds ? from + frameCount(pre_roll_s + seconds) : 0);
  return to <= frames.length ? { from, to } : null;
}

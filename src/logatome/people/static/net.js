// Requests that outlast a lost connection or a restarted server. Each may arrive more than once,
// so the server must treat a repeat like the first.

import { notice, text } from "./page.js";

const PASSING = [408, 429];
let failing = 0;

/** The server has understood and said no. */
export class Refused extends Error {
  constructor(status) {
    super(`refused with ${status}`);
    this.status = status;
  }
}

/** The address `path` below this page's own. */
export function below(path) {
  return `${location.pathname}/${path}`;
}

/** Fetch until the server replies, and give `read(response)`. Throws Refused on a 4xx. */
export async function persist(url, options, read) {
  let attempts = 0;
  try {
    for (; ; attempts++) {
      const stop = new AbortController();
      const timer = setTimeout(() => stop.abort(), 10_000 * (attempts + 1));
      try {
        const response = await fetch(url, { ...options, signal: stop.signal });
        if (response.ok) return await read(response);
        if (response.status < 500 && !PASSING.includes(response.status)) throw new Refused(response.status);
      } catch (error) {
        if (error instanceof Refused) throw error;
      } finally {
        clearTimeout(timer);
      }
      if (attempts === 1) {
        failing++;
        notice(text("offline"));
      }
      await new Promise((resolve) => setTimeout(resolve, Math.min(150 * 2 ** attempts, 2000)));
    }
  } finally {
    if (attempts > 1 && --failing === 0) notice("");
  }
}

export function getJson(url) {
  return persist(url, {}, (response) => response.json());
}

export function postJson(url, body = {}) {
  const options = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  return persist(url, options, (response) => response.json());
}

/** 128 random bits in hexadecimal. `crypto.randomUUID` would need HTTPS. */
export function randomName() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

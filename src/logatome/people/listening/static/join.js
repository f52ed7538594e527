// The open link. It takes a list only when a browser runs this, not when a link preview fetches it.

import { below, postJson, randomName, Refused } from "./net.js";
import { paragraphs, show, text } from "./page.js";

const REASONS = { 403: "other_browser", 410: "full" };

/** The secret by which this browser is known again, if it lets a page keep one. */
function browserSecret() {
  try {
    return (localStorage.logatomeBrowser ??= randomName());
  } catch {
    return randomName();
  }
}

try {
  const query = Object.fromEntries(new URLSearchParams(location.search));
  location.replace(`../listen/${await postJson(below("list"), { query, browser: browserSecret() })}`);
} catch (error) {
  if (!(error instanceof Refused)) throw error;
  show(text("title"), paragraphs(REASONS[error.status] ?? "unknown_link"));
}

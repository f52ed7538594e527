// The start of a page that is reached by a personal link.

import { below, getJson, postJson } from "./net.js";
import { text, useTexts } from "./page.js";

/** Tell the server of a step, and get the state that follows. */
export const act = (name, body) => postJson(below(name), body);

/** Load the texts, `follow` the link's state, and `close` the page if the link is unknown. */
export async function openLink(kind, follow, close) {
  const { texts, language } = await getJson(`../texts/${kind}`);
  useTexts(texts, language);
  document.title = text("title");
  try {
    await follow(await act("open"));
  } catch (error) {
    if (error.status !== 404) throw error;
    close("unknown_link");
  }
}

// The start of a page that is reached by a personal link.

import { below, postJson } from "./net.js";

/** Tell the server of a step, and get the state that follows. */
export const act = (name, body) => postJson(below(name), body);

/** `follow` the link's state, or `close` the page if the link is unknown. */
export async function openLink(follow, close) {
  try {
    await follow(await act("open"));
  } catch (error) {
    if (error.status !== 404) throw error;
    close("unknown_link");
  }
}

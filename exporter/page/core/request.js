/* Requests to the daemon. An error's message is fit to show. */

const REQUEST_TIMEOUT = 30000, LONGEST_RETRY = 4000;

const sleep = delay => new Promise(wake => setTimeout(wake, delay));

/* The body as `text`, when the answer began (`time`, and `wall` by the clock), and its `cost`. */
async function getOnce(path, headers) {
  const began = Date.now();
  let response, time, wall, text;
  try {
    // The page's own address may hold a password, which fetch refuses.
    response = await fetch(new URL(path, location.origin + location.pathname),
      {headers, cache: "no-store", signal: AbortSignal.timeout(REQUEST_TIMEOUT)});
    time = performance.now();
    wall = Date.now();
    text = await response.text();
  } catch {
    throw new Error("the daemon does not answer");
  }
  if (response.ok) return {text, time, wall, cost: Date.now() - began};
  const detail = parseJson(text)?.detail ?? `the answer is HTTP ${response.status}`;
  throw Object.assign(new Error(String(detail).slice(0, 300)), {status: response.status});
}

/* Other tabs share our limits, so a refusal is tried again, out of step with them. */
async function get(path, headers) {
  for (let delay = 400; ; delay *= 2) {
    try {
      return await getOnce(path, headers);
    } catch (error) {
      if (error.status !== 429 || delay > LONGEST_RETRY) throw error;
      await sleep(delay * (1 + Math.random()));
    }
  }
}

function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/* A proxy's login page, or another program on our port, may well answer 200. */
const foreignAnswer = () => new Error("the answer is not from pmc_exporter");

async function getJson(path, requiredField) {
  const body = parseJson((await get(`api/v1/${path}`)).text);
  if (body?.[requiredField] === undefined) throw foreignAnswer();
  return body;
}

/** @import {List} from "./types.js" */
import { parseJSON } from "./json.js";

/** How long a read may bring nothing before it is given up. */
const READ_MS = 15_000;
/** An action gets longer, since giving it up leaves its outcome in doubt. */
const ACTION_MS = 30_000;
/** How many requests one page of a search may take. */
const SEARCH_READS = 10;
const NO_ANSWER = "No answer from the gateway";

/** A request that was refused, or with the status 0 one that got no answer. */
export class Problem extends Error {
  /**
   * @param {number} status
   * @param {{code?: string, title?: string, detail?: string, errors?: {pointer?: string, detail: string}[]}} body
   */
  constructor(status, body) {
    super(body.detail ?? `The gateway answered with status ${status}.`);
    this.status = status;
    this.code = body.code ?? "";
    this.title = body.title ?? "The request failed";
    this.errors = body.errors ?? [];
  }

  /**
   * Says what is wrong at or below a place in the request's body.
   * @param {string} place A JSON pointer.
   */
  fault(place) {
    return this.errors.find(({ pointer }) => `${pointer}/`.startsWith(`${place}/`))?.detail;
  }

  /** Whether the same request may work later. */
  get passing() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }

  /** @param {unknown} error */
  static from(error) {
    if (error instanceof Problem) return error;
    return new Problem(0, { title: NO_ANSWER, detail: "Check the network, and that Saltgate is running." });
  }
}

/**
 * Adds a query to a path, leaving out the parameters that are empty.
 * @param {string} base
 * @param {Record<string, string | string[] | number | null | undefined>} parameters
 */
export function withQuery(base, parameters) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    for (const item of [value].flat()) if (item) query.append(name, String(item));
  }
  return query.size > 0 ? `${base}?${query}` : base;
}

/**
 * A template tag that escapes each value as one segment of a path.
 * @param {TemplateStringsArray} fixed
 * @param {string[]} segments
 */
export function path(fixed, ...segments) {
  return String.raw({ raw: fixed }, ...segments.map((segment) => encodeURIComponent(segment)));
}

/**
 * Text without wildcards matches wherever it occurs.
 * @param {string} text
 */
export function asGlob(text) {
  return text && !/[*?[]/.test(text) ? `*${text}*` : text;
}

/** crypto.randomUUID would need HTTPS or localhost. */
export function newIdempotencyKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

/** Calls the API. The browser adds the session's cookie, which scripts cannot read. */
export class API {
  #onSessionEnd;

  /** @param {(problem: Problem) => void} onSessionEnd */
  constructor(onSessionEnd) {
    this.#onSessionEnd = onSessionEnd;
  }

  /**
   * @param {string} url
   * @param {AbortSignal} [signal]
   */
  get(url, signal) {
    return this.#send(url, { signal }, READ_MS);
  }

  /**
   * Reads a page of a list. It reads on past pages that the user's rights have left empty.
   * @param {string} url
   * @param {AbortSignal} signal
   * @returns {Promise<List<any>>}
   */
  async list(url, signal) {
    const address = new URL(url, location.href);
    for (;;) {
      const page = await this.get(address.href, signal);
      if (page.items.length > 0 || !page.next) return page;
      address.searchParams.set("cursor", page.next);
    }
  }

  /**
   * Reads a page of a search. The gateway cuts a long one into short pages, so this reads on, but not without end.
   * @param {string} url
   * @param {AbortSignal} signal
   * @returns {Promise<List<any>>}
   */
  async search(url, signal) {
    const address = new URL(url, location.href);
    const limit = Number(address.searchParams.get("limit")) || 100;
    /** @type {List<any>} */
    let list = await this.get(address.href, signal);
    for (let reads = 1; list.next && list.items.length < limit && reads < SEARCH_READS; reads++) {
      address.searchParams.set("cursor", list.next);
      address.searchParams.set("limit", String(limit - list.items.length));
      const more = await this.get(address.href, signal);
      list = { items: [...list.items, ...more.items], next: more.next, costly: true };
    }
    return list;
  }

  /**
   * @param {string} url
   * @param {object} [body]
   * @param {{signal?: AbortSignal, key?: string}} [options] `key` is an idempotency key. Only a request
   *   that changes nothing, such as a preview, takes a `signal`.
   */
  post(url, body, { signal, key } = {}) {
    const headers = { "Content-Type": "application/json", ...(key && { "Idempotency-Key": key }) };
    const request = { method: "POST", body: body && JSON.stringify(body), headers, signal };
    return signal ? this.#send(url, request, READ_MS) : this.#act(url, request, Boolean(key));
  }

  /** @param {string} url */
  delete(url) {
    return this.#act(url, { method: "DELETE" }, false);
  }

  /**
   * Sends a request that changes something. Without the gateway's own answer, nobody knows whether it did.
   * @param {string} url
   * @param {RequestInit} request
   * @param {boolean} hasKey
   */
  async #act(url, request, hasKey) {
    try {
      return await this.#send(url, request, ACTION_MS);
    } catch (error) {
      const { status, code } = Problem.from(error);
      const unanswered = status === 0 || (status >= 500 && !code);
      if (!unanswered && code !== "outcome_unknown") throw error;
      const detail = hasKey
        ? "It may have run. Send it again from here, unchanged: it will not run twice. Or look for it in the history."
        : "It may have taken effect. Check before you try again.";
      throw new Problem(status, { code, title: NO_ANSWER, detail });
    }
  }

  /**
   * @param {string} url
   * @param {RequestInit} request
   * @param {number} patienceMs
   * @returns {Promise<any>}
   */
  async #send(url, request, patienceMs) {
    const { response, text } = await fetchText(url, request, patienceMs);
    // A proxy in front of a stopped gateway answers with a page of its own.
    const body = response.headers.get("Content-Type")?.includes("json") ? parseJSON(text) : {};
    if (response.ok) return body;
    const problem = new Problem(response.status, body);
    if (problem.status === 401 && problem.code !== "login_failed") this.#onSessionEnd(problem);
    throw problem;
  }
}

/**
 * Fetches a reply whole. It gives up on silence, and not on a large reply that comes slowly.
 * @param {string} url
 * @param {RequestInit} request
 * @param {number} patienceMs
 */
async function fetchText(url, request, patienceMs) {
  const silence = new AbortController();
  const giveUp = () => silence.abort();
  let timer = setTimeout(giveUp, patienceMs);
  try {
    const signal = request.signal ? AbortSignal.any([request.signal, silence.signal]) : silence.signal;
    const response = await fetch(url, { cache: "no-store", ...request, signal });
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    let text = "";
    for (;;) {
      clearTimeout(timer);
      timer = setTimeout(giveUp, patienceMs);
      const piece = await reader?.read();
      if (!piece || piece.done) return { response, text };
      text += piece.value;
    }
  } catch (error) {
    if (!silence.signal.aborted) throw error;
    throw new Problem(504, { title: NO_ANSWER, detail: `The gateway sent nothing for ${patienceMs / 1000} s.` });
  } finally {
    clearTimeout(timer);
  }
}

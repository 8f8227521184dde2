/** @import {List} from "./types.js" */
import { parseJSON } from "./json.js";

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
    return new Problem(0, { title: "No answer from the gateway", detail: "Check the network, and that Saltgate is running." });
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
    return this.#send(url, { signal });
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
   * @param {string} url
   * @param {object} [body]
   * @param {{signal?: AbortSignal, key?: string}} [options] `key` is an idempotency key.
   */
  post(url, body, { signal, key } = {}) {
    const headers = { "Content-Type": "application/json", ...(key && { "Idempotency-Key": key }) };
    return this.#send(url, { method: "POST", body: body && JSON.stringify(body), headers, signal });
  }

  /** @param {string} url */
  delete(url) {
    return this.#send(url, { method: "DELETE" });
  }

  /**
   * @param {string} url
   * @param {RequestInit} request
   * @returns {Promise<any>}
   */
  async #send(url, request) {
    const response = await fetch(url, { cache: "no-store", ...request });
    const text = await response.text();
    // A proxy in front of a stopped gateway answers with a page of its own.
    const body = response.headers.get("Content-Type")?.includes("json") ? parseJSON(text) : {};
    if (response.ok) return body;
    const problem = new Problem(response.status, body);
    if (problem.status === 401 && problem.code !== "login_failed") this.#onSessionEnd(problem);
    throw problem;
  }
}

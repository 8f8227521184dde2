/** @import {StreamEvent} from "./types.js" */
import { Problem } from "./api.js";
import { parseJSON } from "./json.js";

/**
 * @typedef {object} Subscription
 * @property {{type?: string[], tag?: string[], job?: string}} filter
 * @property {(event: StreamEvent) => void} onEvent
 * @property {() => void} [onOpen] Called whenever events begin to flow, so that what was missed can be read.
 * @property {(problem: Problem) => void} [onProblem]
 * @property {boolean} [resume] Whether a new connection goes on after the last event.
 */

const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 5000;
/** A quiet socket is asked for a sign of life after this long, and counts as lost after as long again. */
const QUIET_MS = 4000;
/** How much longer a silent socket is kept. On a slow link, a large message may still be on its way. */
const GRACE_MS = 12_000;

/** The one WebSocket that all pages share. It reconnects and subscribes again by itself. */
export class Live {
  /** @type {"connecting" | "open" | "lost"} */
  state = "connecting";
  /** @type {WebSocket | undefined} */
  #socket;
  /** @type {Map<number, Subscription & {after?: string}>} */
  #subscriptions = new Map();
  #lastRef = 0;
  #retryMs = FIRST_RETRY_MS;
  #timer = 0;
  #onChange;

  /** @param {() => void} onChange Called when the state changes, and on each failure to connect. */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  start() {
    this.stop();
    const socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/v1/ws`);
    this.#socket = socket;
    socket.onopen = () => {
      this.#retryMs = FIRST_RETRY_MS;
      for (const ref of this.#subscriptions.keys()) this.#open(ref);
      this.#expectSign();
    };
    socket.onmessage = (message) => {
      this.#expectSign();
      this.#receive(parseJSON(message.data));
    };
    socket.onclose = () => this.#lose();
    this.#after(2 * QUIET_MS, () => this.#doubt());
  }

  stop() {
    clearTimeout(this.#timer);
    if (!this.#socket) return;
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#socket = undefined;
  }

  /**
   * @param {Subscription} subscription
   * @param {AbortSignal} signal Ends it.
   */
  subscribe(subscription, signal) {
    if (signal.aborted) return;
    const ref = ++this.#lastRef;
    this.#subscriptions.set(ref, { ...subscription });
    this.#open(ref);
    signal.addEventListener("abort", () => {
      if (this.#subscriptions.delete(ref)) this.#send({ op: "unsubscribe", ref });
    });
  }

  /** @param {number} ref */
  #open(ref) {
    const subscription = this.#subscriptions.get(ref);
    if (subscription) this.#send({ op: "subscribe", ref, ...subscription.filter, after: subscription.after });
  }

  /** @param {object} message */
  #send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  /** @param {StreamEvent & {ref: number}} frame */
  #receive(frame) {
    const subscription = this.#subscriptions.get(frame.ref);
    if (!subscription || frame.type === "stream.closed") return;
    if (frame.type === "reply") {
      subscription.onOpen?.();
    } else if (frame.type === "error") {
      const problem = new Problem(frame.data.status, frame.data);
      subscription.onProblem?.(problem);
      const socket = this.#socket;
      if (problem.passing) setTimeout(() => socket === this.#socket && this.#open(frame.ref), LAST_RETRY_MS);
    } else {
      if (subscription.resume) subscription.after = frame.id;
      if (frame.type !== "heartbeat") subscription.onEvent(frame);
    }
  }

  // A browser can neither send nor see a ping, and a dead link may never close. So a quiet
  // socket is asked for something harmless.
  #expectSign() {
    this.#after(QUIET_MS, () => {
      this.#send({ op: "subscribe", ref: 0, type: "heartbeat" });
      this.#send({ op: "unsubscribe", ref: 0 });
      this.#after(QUIET_MS, () => this.#doubt());
    });
    if (this.state === "open") return;
    this.state = "open";
    this.#onChange();
  }

  #doubt() {
    this.state = "lost";
    this.#after(GRACE_MS, () => this.#lose());
    this.#onChange();
  }

  #lose() {
    this.stop();
    this.state = "lost";
    this.#after(this.#retryMs * (0.5 + Math.random() / 2), () => this.start());
    this.#retryMs = Math.min(this.#retryMs * 2, LAST_RETRY_MS);
    this.#onChange();
  }

  /**
   * @param {number} ms
   * @param {() => void} action
   */
  #after(ms, action) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, ms);
  }
}

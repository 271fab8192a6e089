import type { Bytes } from './views.js';

const [SLOT_BASE, CHECK_BASE] = [0x01000193, 0x5bd1e995];

const power = (base: number, exponent: number): number =>
  exponent === 0 ? 1 : Math.imul(base, power(base, exponent - 1));

/**
 * Every run of `size` bytes in some texts. Adding and searching take linear time, however much the
 * texts repeat. It keeps rolling hashes, so about one run in a billion is found by mistake.
 */
export class WindowSet {
  readonly #texts: Bytes[] = [];
  #length = 0;
  /** Open addressing: one hash picks the slot, and the other is stored. Zero is an empty slot. */
  #slots = new Int32Array(256);

  constructor(readonly size: number) {}

  add(text: Bytes): void {
    if (text.length < this.size) return;
    this.#texts.push(text);
    this.#length += text.length;
    const isFull = this.#length * 2 > this.#slots.length;
    if (isFull) this.#slots = new Int32Array(2 ** Math.ceil(Math.log2(this.#length * 2)));
    for (const one of isFull ? this.#texts : [text]) this.#slide(one, undefined);
  }

  /** Calls `found` with the start of each run of `text` that is in the set. */
  search(text: Bytes, found: (start: number) => void): void {
    if (this.#length > 0) this.#slide(text, found);
  }

  /** Without `found`, it adds the runs. */
  #slide(text: Bytes, found: ((start: number) => void) | undefined): void {
    const { size } = this;
    const slots = this.#slots;
    const [last, shift] = [slots.length - 1, Math.clz32(slots.length - 1)];
    const [slotPower, checkPower] = [power(SLOT_BASE, size), power(CHECK_BASE, size)];
    let slotHash = 0;
    let checkHash = 0;
    for (let at = 0; at < text.length; at++) {
      const enters = text.charCodeAt(at);
      const leaves = at < size ? 0 : text.charCodeAt(at - size);
      slotHash = (Math.imul(slotHash, SLOT_BASE) + enters - Math.imul(leaves, slotPower)) | 0;
      checkHash = (Math.imul(checkHash, CHECK_BASE) + enters - Math.imul(leaves, checkPower)) | 0;
      if (at < size - 1) continue;
      const check = checkHash || 1;
      let slot = Math.imul(slotHash, 0x9e3779b1) >>> shift;
      while (slots[slot] !== 0 && slots[slot] !== check) slot = (slot + 1) & last;
      if (!found) slots[slot] = check;
      else if (slots[slot] === check) found(at + 1 - size);
    }
  }
}

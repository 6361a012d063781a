// Compares the fields of two frames.
import { named } from "./normalise.mjs";

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const ID_KEY = /(^|_)(uu)?ids?$|[a-z](Id|ID)s?$/;
/** Ids that a client chose. They must come back as they were sent. */
const CLIENT_ID = /client|^00000000-/;

const typeOf = (value) => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value);
const show = (value) => JSON.stringify(value).replace(/^(.{200}).+/, "$1…");
const keyOf = (path) =>
  path
    .replace(/(\[\d*\])+$/, "")
    .split(".")
    .at(-1);
const idForm = (id) => (UUID.test(id) ? "a UUID" : (id.match(/^[a-z]+_/)?.[0] ?? "free"));

/** Every `[path, value]` in a value, itself included. Array positions are left out of the paths. */
function walk(value, path = "") {
  const inner = typeof value === "object" && value !== null ? Object.entries(value) : [];
  return [
    [path, value],
    ...inner.flatMap(([key, item]) => walk(item, Array.isArray(value) ? `${path}[]` : `${path}.${key}`)),
  ];
}

/**
 * Presence and type always count. Beyond that, under a program's rules:
 * - booleans and strings must be equal, except the strings in `free`
 * - numbers are times and counts, and may differ, except those in `exact`
 * - generated ids must have the same form, and pair up one to one across the whole case
 * - the lists in `catalogues` may hold other items, of the same shape
 * Rules name a field as `<kind of frame> <path>`.
 */
export class Fields {
  #rules;
  #ids;
  #fakeOf = new Map();
  #realOf = new Map();

  constructor(rules, realTrace, fakeTrace) {
    this.#rules = { free: [], exact: [], catalogues: [], literal: [], ...rules };
    const idsIn = (trace) =>
      new Set(
        trace
          .flatMap(({ kind, body }) => walk(body, `${kind} `))
          .filter(([path, value]) => this.#isId(path, value) && value.length > 7)
          .map(([, id]) => id),
      );
    this.#ids = { real: idsIn(realTrace), fake: idsIn(fakeTrace) };
  }

  #isId(path, value) {
    return (
      typeof value === "string" &&
      ID_KEY.test(keyOf(path)) &&
      !CLIENT_ID.test(value) &&
      !named(this.#rules.literal, path)
    );
  }

  /** One line for each difference between two entries of the same kind. */
  compare(real, fake) {
    return [...this.#values(`${real.kind} `, real.body, fake.body, real.lane === "facts")];
  }

  *#values(path, real, fake, exact) {
    if (fake === undefined) yield `${path}: missing from the fake (real ${show(real)})`;
    else if (real === undefined) yield `${path}: only in the fake (${show(fake)})`;
    else if (typeOf(real) !== typeOf(fake)) yield `${path}: type differs (real ${show(real)}, fake ${show(fake)})`;
    else if (Array.isArray(real) && named(this.#rules.catalogues, path)) yield* this.#catalogue(path, real, fake);
    else if (typeof real === "object" && real !== null) {
      // A key may be an id that has been paired.
      fake = Object.fromEntries(Object.entries(fake).map(([key, value]) => [this.#realOf.get(key) ?? key, value]));
      for (const key of new Set([...Object.keys(real), ...Object.keys(fake)])) {
        yield* this.#values(Array.isArray(real) ? `${path}[${key}]` : `${path}.${key}`, real[key], fake[key], exact);
      }
    } else if (!exact && named(this.#rules.free, path)) return;
    else if (!exact && this.#isId(path, real)) yield* this.#pair(path, real, fake);
    else if (exact ? real !== fake : !this.#same(path, real, fake))
      yield `${path}: value differs (real ${show(real)}, fake ${show(fake)})`;
  }

  #same(path, real, fake) {
    if (typeof real === "number") return real === fake || !named(this.#rules.exact, path);
    if (typeof real !== "string") return real === fake;
    const plain = (text, ids) =>
      (this.#rules.scrub ?? String)([...ids].reduce((rest, id) => rest.replaceAll(id, "<id>"), text));
    return real === fake || plain(real, this.#ids.real) === plain(fake, this.#ids.fake);
  }

  *#pair(path, real, fake) {
    if (idForm(real) !== idForm(fake)) yield `${path}: id has another form (real ${show(real)}, fake ${show(fake)})`;
    if ((this.#fakeOf.get(real) ?? fake) !== fake)
      yield `${path}: id should repeat the earlier ${show(this.#fakeOf.get(real))} (fake ${show(fake)})`;
    else if ((this.#realOf.get(fake) ?? real) !== real) yield `${path}: id should be a new one (fake ${show(fake)})`;
    else {
      this.#fakeOf.set(real, fake);
      this.#realOf.set(fake, real);
    }
  }

  // A fake item needs the fields that every real item has, and may have only those that some real item has.
  *#catalogue(path, real, fake) {
    if (real.length === 0) return;
    if (fake.length === 0) yield `${path}: empty in the fake`;
    const shape = (item) => walk(item).map(([field, value]) => `${field} (${typeOf(value)})`);
    const shapes = real.map(shape);
    for (const fields of fake.map(shape)) {
      for (const field of shapes[0]) {
        if (!field.includes("[]") && !fields.includes(field) && shapes.every((each) => each.includes(field)))
          yield `${path}[]${field}: missing from the fake`;
      }
      for (const field of fields)
        if (!shapes.some((each) => each.includes(field))) yield `${path}[]${field}: only in the fake`;
    }
  }
}

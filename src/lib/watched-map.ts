/** A view of a map that says what is read: one key, or with `undefined` the whole map. */
export class WatchedMap<Value> implements ReadonlyMap<string, Value> {
  /** The same entries, for reading without a call to `onRead`. */
  readonly unwatched: ReadonlyMap<string, Value>;
  readonly onRead: (key: string | undefined) => void;

  constructor(map: ReadonlyMap<string, Value>, onRead: (key: string | undefined) => void) {
    this.unwatched = map;
    this.onRead = onRead;
  }

  get(key: string): Value | undefined {
    return this.read(key).get(key);
  }

  has(key: string): boolean {
    return this.read(key).has(key);
  }

  get size(): number {
    return this.read().size;
  }

  keys(): MapIterator<string> {
    return this.read().keys();
  }

  values(): MapIterator<Value> {
    return this.read().values();
  }

  entries(): MapIterator<[string, Value]> {
    return this.read().entries();
  }

  [Symbol.iterator](): MapIterator<[string, Value]> {
    return this.entries();
  }

  forEach(visit: (value: Value, key: string, map: ReadonlyMap<string, Value>) => void): void {
    this.read().forEach(visit);
  }

  private read(key?: string): ReadonlyMap<string, Value> {
    this.onRead(key);
    return this.unwatched;
  }
}

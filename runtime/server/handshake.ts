/** From a client's first byte to the moment when it is known who it is and what it wants. */
import type { SecureContext } from 'node:tls';
import { fatal, protocolViolation } from './errors.ts';
import { type FieldReader, utf8 } from './fields.ts';
import { MECHANISM, type Scram } from './scram.ts';
import type { Wire } from './wire.ts';

export interface Gate {
  readonly scram: Scram | undefined;
  readonly tls: SecureContext | undefined;
  readonly requiresTls: boolean;
}

export type Greeting =
  | { readonly kind: 'cancel'; readonly id: number; readonly secret: number }
  | { readonly kind: 'session'; readonly parameters: ReadonlyMap<string, string> };

const REQUEST = { cancel: 80877102, tls: 80877103, gss: 80877104 };
const AUTHENTICATION = { ok: 0, sasl: 10, saslContinue: 11, saslFinal: 12 };
/** For a stranger. */
const MAX_BYTES = 10_000;

export async function shakeHands(wire: Wire, gate: Gate): Promise<Greeting> {
  for (const asked = new Set<number>(); ; ) {
    const fields = await wire.opening(MAX_BYTES);
    const code = fields.int32();
    if (code === REQUEST.cancel) return { kind: 'cancel', id: fields.int32(), secret: fields.int32() };
    if (code !== REQUEST.tls && code !== REQUEST.gss) return start(wire, gate, code, fields);
    if (asked.has(code)) throw protocolViolation('Encryption was asked for twice');
    asked.add(code);
    if (code === REQUEST.tls && gate.tls !== undefined) wire.encrypt(gate.tls);
    else wire.out.text('N');
  }
}

async function start(wire: Wire, gate: Gate, version: number, fields: FieldReader): Promise<Greeting> {
  const { out } = wire;
  if (version >> 16 !== 3) throw fatal('0A000', 'Only version 3 of the protocol is supported');
  if (gate.requiresTls && !wire.isEncrypted) throw fatal('28000', 'This server requires TLS');
  const parameters = new Map<string, string>();
  for (let name = fields.string(); name !== ''; name = fields.string()) parameters.set(name, fields.string());
  const extensions = [...parameters.keys()].filter((name) => name.startsWith('_pq_.'));
  if ((version & 0xffff) > 0 || extensions.length > 0) {
    out.message('v', () => {
      out.int32(3 << 16).int32(extensions.length);
      for (const name of extensions) out.string(name);
    });
  }
  for (const name of extensions) parameters.delete(name);
  if (gate.scram !== undefined) await authenticate(wire, gate.scram);
  out.message('R', () => out.int32(AUTHENTICATION.ok));
  return { kind: 'session', parameters };
}

async function authenticate(wire: Wire, scram: Scram): Promise<void> {
  const { out } = wire;
  const response = async (): Promise<FieldReader> => {
    const { type, fields } = await wire.next(MAX_BYTES);
    if (type !== 'p') throw protocolViolation('Expected a SASL response');
    return fields;
  };
  out.message('R', () => out.int32(AUTHENTICATION.sasl).string(MECHANISM).string(''));
  const first = await response();
  if (first.string() !== MECHANISM) throw protocolViolation(`The only mechanism is ${MECHANISM}`);
  const opening = first.value();
  // A client that leaves out its first message is asked for it with an empty challenge.
  if (opening === null) out.message('R', () => out.int32(AUTHENTICATION.saslContinue));
  const exchange = scram.begin(utf8(opening ?? (await response()).rest()));
  out.message('R', () => out.int32(AUTHENTICATION.saslContinue).text(exchange.challenge));
  const proof = exchange.verify(utf8((await response()).rest()));
  out.message('R', () => out.int32(AUTHENTICATION.saslFinal).text(proof));
}

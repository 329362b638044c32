/** The server's half of SCRAM-SHA-256 (RFC 5802 and RFC 7677), without channel binding. */
import { createHash, createHmac, pbkdf2Sync, randomBytes, timingSafeEqual } from 'node:crypto';
import { fatal, protocolViolation } from './errors.ts';

export const MECHANISM = 'SCRAM-SHA-256';
const ITERATIONS = 4096;

interface Keys {
  readonly stored: Buffer;
  readonly server: Buffer;
}

export class Scram {
  private readonly salt = randomBytes(16);
  /** Some drivers prepare no password, and libpq none that SASLprep forbids, so both forms are taken. */
  private readonly keys: readonly Keys[];

  constructor(password: string) {
    this.keys = [...new Set([password, prepared(password)])].map((form) => {
      const salted = pbkdf2Sync(form, this.salt, ITERATIONS, 32, 'sha256');
      return { stored: sha256(hmac(salted, 'Client Key')), server: hmac(salted, 'Server Key') };
    });
  }

  /** `verify` takes the client's second message, and gives our proof or throws. */
  begin(clientFirst: string): { readonly challenge: string; verify(clientFinal: string): string } {
    const [, header, bare, clientNonce] =
      /^([ny],,)(n=[^,]*,r=([!-+\--~]+)(?:,.*)?)$/s.exec(clientFirst) ?? [];
    if (header === undefined) throw protocolViolation('The first SCRAM message is malformed');
    const nonce = clientNonce + randomBytes(18).toString('base64');
    const challenge = `r=${nonce},s=${this.salt.toString('base64')},i=${ITERATIONS}`;
    const verify = (clientFinal: string): string => {
      const [, withoutProof, proofText] = /^(.*),p=([A-Za-z0-9+/]{43}=)$/s.exec(clientFinal) ?? [];
      if (!`${withoutProof},`.startsWith(`c=${btoa(header)},r=${nonce},`))
        throw protocolViolation('The last SCRAM message is malformed');
      const transcript = `${bare},${challenge},${withoutProof}`;
      const proven = this.keys.find(({ stored }) => {
        const signature = hmac(stored, transcript);
        const clientKey = Buffer.from(proofText, 'base64').map((byte, at) => byte ^ signature[at]);
        return timingSafeEqual(sha256(clientKey), stored);
      });
      if (proven === undefined) throw fatal('28P01', 'The password is wrong');
      return `v=${hmac(proven.server, transcript).toString('base64')}`;
    };
    return { challenge, verify };
  }
}

/** SASLprep (RFC 4013) makes every space a plain one, drops what is invisible, and normalizes. */
function prepared(password: string): string {
  return password
    .replace(/[\p{Zs}\u200b]/gu, ' ')
    .replace(/[\u00ad\u1806\u2060\ufeff\u200c]|\u200d|\u034f|[\u180b-\u180d]|[\ufe00-\ufe0f]/gu, '')
    .normalize('NFKC');
}

function hmac(key: Buffer, text: string): Buffer {
  return createHmac('sha256', key).update(text).digest();
}

export function sha256(data: Uint8Array | string): Buffer {
  return createHash('sha256').update(data).digest();
}

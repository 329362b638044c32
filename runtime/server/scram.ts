/** The server's half of SCRAM-SHA-256 (RFC 5802 and RFC 7677), without channel binding. */
import { createHash, createHmac, pbkdf2Sync, randomBytes, timingSafeEqual } from 'node:crypto';
import { fatal, protocolViolation } from './errors.ts';

export const MECHANISM = 'SCRAM-SHA-256';
const ITERATIONS = 4096;

export class Scram {
  private readonly salt = randomBytes(16);
  private readonly storedKey: Buffer;
  private readonly serverKey: Buffer;

  constructor(password: string) {
    // Of SASLprep, only this matters for a password of visible characters.
    const salted = pbkdf2Sync(password.normalize('NFKC'), this.salt, ITERATIONS, 32, 'sha256');
    this.storedKey = sha256(hmac(salted, 'Client Key'));
    this.serverKey = hmac(salted, 'Server Key');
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
      const signature = hmac(this.storedKey, transcript);
      const clientKey = Buffer.from(proofText, 'base64').map((byte, at) => byte ^ signature[at]);
      if (!timingSafeEqual(sha256(clientKey), this.storedKey)) throw fatal('28P01', 'The password is wrong');
      return `v=${hmac(this.serverKey, transcript).toString('base64')}`;
    };
    return { challenge, verify };
  }
}

function hmac(key: Buffer, text: string): Buffer {
  return createHmac('sha256', key).update(text).digest();
}

export function sha256(data: Uint8Array | string): Buffer {
  return createHash('sha256').update(data).digest();
}

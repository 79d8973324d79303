import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';

function findChromium(): string {
  const { WEIR_CHROMIUM, PATH = '' } = process.env;
  const onPath = PATH.split(delimiter).flatMap((folder) => [
    join(folder, 'chromium'),
    join(folder, 'chromium-browser'),
  ]);
  const found = (WEIR_CHROMIUM ? [WEIR_CHROMIUM] : onPath).find((path) => existsSync(path));
  if (found) return found;
  throw new Error(
    WEIR_CHROMIUM
      ? `WEIR_CHROMIUM is ${WEIR_CHROMIUM}, and there is no such file.`
      : 'Chromium is not on PATH. Run `sudo apt-get install chromium`, or set WEIR_CHROMIUM to its program.',
  );
}

/** A headless Chromium that resolves no name but `localhost`, so that a test cannot leave the machine. */
export const launchChromium = (): Promise<Browser> =>
  chromium.launch({
    executablePath: findChromium(),
    args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1'],
  });

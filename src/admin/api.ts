import { Hono } from 'hono';
import { control } from '../cloudflare/control.ts';
import { shutDown } from '../cloudflare/ingest.ts';
import { isolateOf } from '../cloudflare/isolate.ts';
import type { WeirEnv } from '../cloudflare/platform.ts';
import { bearerToken, isSecret } from '../endpoint/keys.ts';

export const admin = new Hono<{ Bindings: WeirEnv }>()
  .basePath('/admin')
  .use(async (c, next) => {
    const secret = c.env.WEIR_ADMIN_TOKEN;
    if (!secret) return c.notFound();
    if (!isSecret(bearerToken(c.req.raw) ?? '', secret))
      return c.json({ message: 'the token is missing or wrong' }, 401);
    return next();
  })
  .get('/stats', async (c) => {
    await isolateOf(c.env).check();
    return c.json(await control(c.env, 'stats'));
  })
  .post('/drain', async (c) => {
    if (!c.env.WEIR_TOPOLOGY) return c.notFound();
    await shutDown(c.env);
    return c.body(null, 204);
  });

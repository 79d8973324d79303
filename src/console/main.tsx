import { render } from 'preact';
import { useState } from 'preact/hooks';
import { session } from './api.ts';
import { App } from './app.tsx';
import { SignIn } from './sign-in.tsx';

function Console() {
  const [signedIn, setSignedIn] = useState(session.token !== '');
  session.onEnd = () => setSignedIn(false);
  return signedIn ? <App /> : <SignIn onDone={() => setSignedIn(true)} />;
}

render(<Console />, document.body);

declare module 'cloudflare:sockets' {
  export function connect(
    address: { hostname: string; port: number },
    options: { secureTransport: 'off' | 'on' | 'starttls'; allowHalfOpen: boolean },
  ): import('../../component/network.ts').Socket;
}

declare module '*.yaml' {
  const text: string;
  export default text;
}

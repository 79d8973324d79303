tests:
  - name: a page's address loses its token, and the country is added
    request: { country: NL }
    input:
      traces:
        - name: documentLoad
          attributes: { url.full: "https://shop.example.com/reset?token=s3cret&step=2" }
    expect:
      backend:
        traces:
          - attributes: { url.full: "https://shop.example.com/reset?token=[redacted]&step=2" }
            resource: { geo.country.iso_code: NL }

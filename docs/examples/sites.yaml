# Two sites from one component, and a folder that is managed as a host of its own.
name: sites
variables:
  root: { default: / }
connections:
  - { type: host, options: { root: { $var: root } } }
  - type: host
    name: jail
    options: { root: { $join: [{ $var: root }, /srv/jail] } }
    after: host.Directory//srv/jail

x-site: &site
  tasks:
    - { type: host.Directory, name: /srv/sites }
    - type: host.File
      name: { $text: '/srv/sites/${{ var domain }}.pw' }
      fields: { contents: { $randomPassword: { length: 24 } }, mode: '0600' }
    - type: host.Line
      name: { $unique: hosts }
      fields: { path: /etc/hosts, line: { $text: '127.0.0.1 ${{ var domain }}' } }
  outputs:
    url: { $text: 'https://${{ var domain }}/' }

tasks:
  - { lookup: host.Directory, name: /etc }
  - { type: host.Directory, name: /srv/jail }
  - scope: blog
    <<: *site
    vars: { domain: blog.example.com }
  - scope: shop
    <<: *site
    vars: { domain: shop.example.com }
    options: { after: { $scope: blog } }
  - scope: jail
    options: { connection: jail }
    tasks:
      - type: host.File
        name: /shop.env
        fields:
          mode: '0600'
          contents:
            $join:
              - PASSWORD=
              - $textOf: { $output: host.File//srv/sites/shop.example.com.pw.contents }

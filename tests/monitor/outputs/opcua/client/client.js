// node-opcua, driven from the tests: a JSON line [action, client's name, ...arguments] in, and a JSON line out.

const answer = (content) => process.stdout.write(JSON.stringify(content) + "\n");
console.log = console.warn = console.error; // the library's own remarks

const ua = require("node-opcua-client");
const { OPCUACertificateManager } = require("node-opcua-certificate-manager");
const readline = require("node:readline");

const certificates = new OPCUACertificateManager({
  rootFolder: process.argv[2],
  automaticallyAcceptUnknownCertificate: true,
});
const clients = {};

const plain = (data) => ({ value: data.value.value, type: ua.DataType[data.value.dataType], status: data.statusCode.name });

const actions = {
  async connect(own, url, policy, mode) {
    own.client = ua.OPCUAClient.create({
      applicationName: "tests",
      clientCertificateManager: certificates,
      securityPolicy: ua.SecurityPolicy[policy],
      securityMode: ua.MessageSecurityMode[mode],
      connectionStrategy: { maxRetry: 0 },
      endpointMustExist: false,
    });
    await own.client.connect(url);
  },

  async endpoints(own) {
    return (await own.client.getEndpoints()).map((endpoint) => ({
      mode: ua.MessageSecurityMode[endpoint.securityMode],
      tokens: endpoint.userIdentityTokens.map((token) => ua.UserTokenType[token.tokenType]),
      uri: endpoint.server.applicationUri,
      certificate: endpoint.serverCertificate.toString("hex"),
    }));
  },

  async begin(own, userName, password) {
    own.session = await own.client.createSession(userName ? { type: ua.UserTokenType.UserName, userName, password } : undefined);
  },

  async adopt(own, other) {
    await own.client.reactivateSession(clients[other].session);
  },

  async browse(own, nodeId) {
    return (await own.session.browse(nodeId)).references.map((reference) => reference.nodeId.toString());
  },

  async read(own, nodeIds) {
    return (await own.session.read(nodeIds.map((nodeId) => ({ nodeId, attributeId: ua.AttributeIds.Value })))).map(plain);
  },

  async write(own, writes) {
    const results = await own.session.write(
      writes.map(([nodeId, type, value, status = "Good", attribute = "Value"]) => ({
        nodeId,
        attributeId: ua.AttributeIds[attribute],
        value: {
          value: { dataType: type, value: value === "NaN" ? NaN : value, arrayType: Array.isArray(value) ? "Array" : "Scalar" },
          statusCode: ua.StatusCodes[status],
        },
      })),
    );
    return results.map((result) => result.name);
  },

  async subscribe(own, nodeIds, deadbandValue) {
    const subscription = await own.session.createSubscription2({ requestedPublishingInterval: 50, publishingEnabled: true });
    const filter = deadbandValue ? new ua.DataChangeFilter({ trigger: "StatusValue", deadbandType: ua.DeadbandType.Absolute, deadbandValue }) : null;
    own.heard = {};
    for (const nodeId of nodeIds) {
      const item = ua.ClientMonitoredItem.create(subscription, { nodeId }, { filter }, ua.TimestampsToReturn.Both);
      item.on("changed", (data) => (own.heard[nodeId] = plain(data)));
    }
    return subscription.subscriptionId;
  },

  async heard(own) {
    return own.heard;
  },

  async request(own, service, fields) {
    const request = new (require("node-opcua-types")[`${service}Request`])(fields);
    const response = await new Promise((resolve, reject) =>
      own.session.performMessageTransaction(request, (error, response) => (error ? reject(error) : resolve(response))),
    );
    return response.results.map((result) => (result.statusCode ?? result).name);
  },

  async leave(own) {
    await own.client.disconnect();
  },
};

(async () => {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [action, name, ...details] = JSON.parse(line);
    await actions[action]((clients[name] ??= {}), ...details).then(
      (result = null) => answer({ result }),
      (error) => answer({ error: error.message }),
    );
  }
  process.exit();
})();

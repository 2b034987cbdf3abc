//! Between messages and records. Java's signed numbers keep their bits, so any id comes back whole.

use niddy_records as records;
use niddy_records::{ExecutionType, ExitStatus, FinalStatus, Quantity, Unit};

use crate::common::{
    Amount, ApplicationId, AttemptId, ContainerId, ContainerStatus, NodeId, Priority, Resource,
    ResourceRequest, ResourceType, container_state, execution, final_status,
};

impl From<records::ApplicationId> for ApplicationId {
    fn from(id: records::ApplicationId) -> Self {
        let cluster_timestamp = id.cluster_timestamp().cast_signed();
        Self { sequence: id.sequence().cast_signed(), cluster_timestamp }
    }
}

impl ApplicationId {
    /// As a record.
    pub fn read(&self) -> records::ApplicationId {
        let timestamp = self.cluster_timestamp.cast_unsigned();
        records::ApplicationId::new(timestamp, self.sequence.cast_unsigned())
    }
}

impl From<records::AttemptId> for AttemptId {
    fn from(id: records::AttemptId) -> Self {
        Self { application: id.application().into(), number: id.number().cast_signed() }
    }
}

impl AttemptId {
    /// As a record.
    pub fn read(&self) -> records::AttemptId {
        self.application.read().attempt(self.number.cast_unsigned())
    }
}

impl From<records::ContainerId> for ContainerId {
    fn from(id: records::ContainerId) -> Self {
        Self { attempt: id.attempt().into(), number: id.number().cast_signed() }
    }
}

impl ContainerId {
    /// As a record.
    pub fn read(&self) -> records::ContainerId {
        self.attempt.read().container(self.number.cast_unsigned())
    }
}

impl From<&records::NodeId> for NodeId {
    fn from(id: &records::NodeId) -> Self {
        Self { host: id.host().to_owned(), port: id.port().into() }
    }
}

impl NodeId {
    /// As a record. What is no port becomes 0.
    pub fn read(&self) -> records::NodeId {
        records::NodeId::new(&self.host, self.port.try_into().unwrap_or(0))
    }
}

impl From<records::Priority> for Priority {
    fn from(priority: records::Priority) -> Self {
        Self { value: priority.value() }
    }
}

impl From<records::ContainerStatus> for ContainerStatus {
    fn from(status: records::ContainerStatus) -> Self {
        let (id, exit) = (status.id.into(), status.exit.code());
        Self { id, state: container_state::COMPLETE, diagnostics: status.diagnostics, exit }
    }
}

impl ContainerStatus {
    /// As the record of an end.
    pub fn read(self) -> records::ContainerStatus {
        records::ContainerStatus::new(self.id.read(), ExitStatus::new(self.exit))
            .with_diagnostics(self.diagnostics)
    }
}

/// One of the [`final_status`] numbers.
pub fn read_final_status(code: i32) -> FinalStatus {
    match code {
        final_status::SUCCEEDED => FinalStatus::Succeeded,
        final_status::KILLED => FinalStatus::Killed,
        final_status::FAILED => FinalStatus::Failed,
        final_status::ENDED => FinalStatus::Ended,
        _ => FinalStatus::Undefined,
    }
}

impl crate::master::Finish {
    /// The outcome.
    pub fn outcome(&self) -> FinalStatus {
        read_final_status(self.final_status)
    }
}

/// A cluster's further resource types, by which amounts are converted to and from their units.
#[derive(Clone, Debug, Default)]
pub struct Units(Vec<records::ResourceType>);

impl Units {
    /// For these types beyond memory and vcores.
    pub fn new(types: &[records::ResourceType]) -> Self {
        Self(types.to_vec())
    }

    /// All types, as clients and masters are told of them.
    pub fn types(&self) -> Vec<ResourceType> {
        let basic =
            [(records::Resource::MEMORY, Unit::MEBI), (records::Resource::VCORES, Unit::NONE)];
        let all = basic.into_iter().chain(self.0.iter().map(|kind| (kind.name(), kind.unit())));
        all.map(|(name, unit)| ResourceType { name: name.into(), unit: unit.into(), kind: 0 })
            .collect()
    }

    /// A size on the wire.
    pub fn write(&self, size: &records::Resource) -> Resource {
        let amount = |kind: &records::ResourceType| Amount {
            name: kind.name().to_owned(),
            value: size.get(kind.name()),
            unit: kind.unit().into(),
        };
        let vcores = size.vcores().clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        Resource {
            memory_mb: size.memory_mb(),
            vcores,
            amounts: self.0.iter().map(amount).collect(),
        }
    }

    /// What the cluster can count of a size: a node may have types that the cluster lacks.
    pub fn read(&self, size: &Resource) -> records::Resource {
        let basic = records::Resource::new(size.memory_mb, size.vcores.into());
        self.0.iter().fold(basic, |sum, kind| {
            let Some(amount) = size.amounts.iter().find(|it| it.name == kind.name()) else {
                return sum;
            };
            let quantity = amount.unit.parse().ok().map(|unit| Quantity::new(amount.value, unit));
            // What cannot be converted is larger than any limit, and so is refused.
            sum.with(kind.name(), quantity.and_then(|it| kind.amount(it)).unwrap_or(i64::MAX))
        })
    }

    /// A size that is asked for. It keeps a type that the cluster lacks, for the core to refuse.
    pub fn read_ask(&self, size: &Resource) -> records::Resource {
        let known = |name: &str| {
            [records::Resource::MEMORY, records::Resource::VCORES].contains(&name)
                || self.0.iter().any(|kind| kind.name() == name)
        };
        let unknown = size.amounts.iter().find(|it| it.value != 0 && !known(&it.name));
        unknown.into_iter().fold(self.read(size), |sum, it| sum.with(&it.name, it.value))
    }

    /// A request. One that would settle for a guaranteed container asks for one.
    pub fn read_request(&self, request: &ResourceRequest) -> records::ResourceRequest {
        let mut builder = records::ResourceRequest::builder(self.read_ask(&request.size))
            .priority(request.priority.value)
            .resource_name(&request.place)
            .count(request.count.try_into().unwrap_or(0))
            .relax_locality(request.relax_locality)
            .request_id(request.request_id);
        if let Some(label) = &request.label {
            builder = builder.label(label);
        }
        let insists = request.execution.as_ref().filter(|it| it.enforce);
        if insists.is_some_and(|it| it.kind == execution::OPPORTUNISTIC) {
            builder = builder.execution_type(ExecutionType::Opportunistic);
        }
        builder.build()
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;

    #[test]
    fn amounts_are_converted_and_an_unknown_type_is_kept_only_in_an_ask() {
        let units = Units::new(&[records::ResourceType::new("disk").with_unit(Unit::MEBI)]);
        let amount =
            |name: &str, value, unit: &str| Amount { name: name.into(), value, unit: unit.into() };
        let amounts =
            vec![amount("memory-mb", 9, "Mi"), amount("disk", 2, "Gi"), amount("gpu", 1, "")];
        let size = Resource { memory_mb: 512, vcores: 1, amounts };

        let counted = records::Resource::new(512, 1).with("disk", 2048);
        assert_eq!(units.read(&size), counted);
        assert_eq!(units.read(&units.write(&counted)), counted);
        assert_eq!(units.read_ask(&size), counted.with("gpu", 1));
    }

    #[test]
    fn absent_fields_read_as_javas_defaults() {
        let request = Units::default().read_request(&ResourceRequest::decode(&[][..]).unwrap());
        assert_eq!((request.relax_locality(), request.request_id()), (true, -1));
    }
}
